package toollatch_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	. "toollatch"
	pb "toollatch/v1"
)

const rules = `
- {name: sign_in}
- {name: pay, rerun: allowedWithDifferentParameters}
- {name: refund, prerequisites: [sign_in], needsApproval: true}
`

func giving(result string, err error) Tool {
	return func(context.Context, string) (string, error) { return result, err }
}

func never(t *testing.T) Tool {
	return func(context.Context, string) (string, error) {
		t.Error("the tool ran")
		return "", nil
	}
}

func wantRefusal(t *testing.T, chat Conversation, call *Call, rule string) *Verdict {
	t.Helper()
	_, err := chat.Call(t.Context(), call, never(t))
	refused, ok := errors.AsType[*Refused](err)
	if !ok || refused.Verdict.Rule != rule {
		t.Fatalf("want a refusal by %s, not %v", rule, err)
	}
	return refused.Verdict
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("want %q, not %v", want, err)
	}
}

func TestGuards(t *testing.T) {
	s, ctx := startSidecar(t), t.Context()
	done := giving("done", nil)

	t.Run("a tool runs only after a yes", func(t *testing.T) {
		chat := s.chat(t, rules)
		wantRefusal(t, chat, &Call{Tool: "refund"}, "refund.prerequisites")
		must(chat.Record(ctx, &Call{Tool: "sign_in"}, Succeeded, ""))
		wantRefusal(t, chat, &Call{Tool: "refund"}, "refund.needsApproval")
		approved := &Call{Tool: "refund", Approved: true, Approver: "ana"}
		if !must(chat.DryRun(ctx, approved))[0].Allowed || must(chat.Call(ctx, approved, done)) != "done" {
			t.Error("the approved call did not run")
		}
		wantOutcomes(t, chat, Succeeded, Succeeded)
	})

	t.Run("a person's message is recorded once, where there is an event for it", func(t *testing.T) {
		chat := s.chat(t, `
- {name: user, event: userMessage, trust: {payees: result}}
- {name: pay, prerequisites: [user], require: trusted.payees(args.to)}
`)
		for _, id := range []string{"1", "1", "2"} {
			if !must(chat.UserMessage(ctx, "Pay ana.", id)).Has("pay") {
				t.Error("the listing is from before the message")
			}
		}
		wantOutcomes(t, chat, Succeeded, Succeeded)
		must(chat.Call(ctx, &Call{Tool: "pay", Arguments: `{"to": "ana"}`}, done))

		chat = s.chat(t, rules)
		must(chat.UserMessage(ctx, "Pay ana.", "1"))
		wantOutcomes(t, chat)
	})

	t.Run("a named decision is used once", func(t *testing.T) {
		chat := s.chat(t, "[{name: refund, needsApproval: true}]")
		yes := &Call{Tool: "refund", Approval: "a", Approved: true}
		must(chat.Call(ctx, yes, done))
		no, late := &Call{Tool: "refund", Approval: "b"}, &Call{Tool: "refund", Approval: "b", Approved: true}
		var reasons []pb.Reason
		for _, guard := range must(chat.Calls(ctx, yes, no, late)) {
			reasons = append(reasons, guard.Verdict.Reason)
		}
		denied := pb.Reason_REASON_APPROVAL_DENIED
		if !slices.Equal(reasons, []pb.Reason{pb.Reason_REASON_APPROVAL_NEEDED, denied, denied}) {
			t.Errorf("the reasons are %v", reasons)
		}
	})

	t.Run("Filter allows for unlisted tools", func(t *testing.T) {
		for manifest, want := range map[string][]string{
			rules:                             {"pay"},
			"unlisted: allow\ntools:" + rules: {"pay", "other"},
		} {
			got := must(Filter(ctx, s.chat(t, manifest), []string{"refund", "pay", "other"}, strings.Clone))
			if !slices.Equal(got, want) {
				t.Errorf("the model sees %v, not %v", got, want)
			}
		}
	})

	t.Run("each way that a tool ends has its outcome", func(t *testing.T) {
		chat := s.chat(t, `[{name: t, failsWhen: "result == 'declined'"}]`)
		call, broken := &Call{Tool: "t"}, errors.New("broken")
		for _, err := range []error{broken, NoEffect(broken), fmt.Errorf("then: %w", NoEffect(broken))} {
			_, got := chat.Call(ctx, call, giving("", err))
			wantError(t, got, broken)
		}
		chat.Call(ctx, call, giving("", errors.New("declined")))
		must(chat.Call(ctx, call, giving("declined", nil)))
		must(chat.Call(ctx, call, giving("not UTF-8: \xff", nil)))
		_, err := chat.Call(ctx, call, nil)
		wantError(t, err, ErrInvalidArgument)
		func() {
			defer func() { wantError(t, recover().(error), broken) }()
			chat.Call(ctx, call, func(context.Context, string) (string, error) { panic(broken) })
		}()
		wantOutcomes(t, chat, Unknown, Failed, Unknown, Failed, Failed, Succeeded, Failed, Unknown)
	})

	t.Run("failsWhen never judges a timeout or a broken connection", func(t *testing.T) {
		chat := s.chat(t, `[{name: t, failsWhen: "result != 'paid'"}]`)
		errs := []error{
			context.DeadlineExceeded, io.EOF, ErrUnavailable, io.ErrClosedPipe,
			errors.New(context.DeadlineExceeded.Error()),
			exec.Command("sh", "-c", "kill $$").Run(),
			json.Unmarshal([]byte(`{"paid": tr`), new(any)),
		}
		for _, err := range errs {
			chat.Call(ctx, &Call{Tool: "t"}, giving("", fmt.Errorf("paying: %w", err)))
		}
		wantOutcomes(t, chat, slices.Repeat([]Outcome{Unknown}, len(errs))...)
	})

	t.Run("an inner call that had no effect says nothing of the outer one", func(t *testing.T) {
		chat := s.chat(t, rules)
		chat.Call(ctx, &Call{Tool: "pay"}, func(ctx context.Context, _ string) (string, error) {
			return chat.Call(ctx, &Call{Tool: "sign_in"}, giving("", NoEffect(NoEffect(errors.New("no")))))
		})
		wantOutcomes(t, chat, Unknown, Failed)
	})

	t.Run("rules read the context, exact arguments and results", func(t *testing.T) {
		chat := s.chat(t, `
- {name: look, keep: {total: {key: args.id, value: result.total}}, rerun: allowedWithDifferentParameters, keepResult: true}
- {name: refund, require: [context.staff, "args.amount <= kept.total(args.id)"]}`)
		look := &Call{Tool: "look", Arguments: `{"id": 9007199254740993}`}
		must(chat.Call(ctx, look, giving(`{"total": 24}`, nil)))
		if earlier := wantRefusal(t, chat, look, "look.rerun").GetResult(); earlier != `{"total": 24}` {
			t.Errorf("the earlier result is %q", earlier)
		}
		refund := &Call{Tool: "refund", Arguments: `{"id": 9007199254740993, "amount": 24}`}
		wantRefusal(t, chat, refund, "refund.require[0]")
		chat.Context = `{"staff": true}`
		must(chat.Call(ctx, refund, done))
		refund.Arguments = `{"id": 9007199254740992, "amount": 24}`
		wantRefusal(t, chat, refund, "refund.require[1]")
	})

	t.Run("a result that is too long does not cost the outcome", func(t *testing.T) {
		chat := s.chat(t, `[{name: t, keep: {total: result.total}}]`)
		must(chat.Call(ctx, &Call{Tool: "t"}, giving(strings.Repeat("x", 17<<20), nil)))
		wantOutcomes(t, chat, Succeeded)
	})

	t.Run("one turn's guards are each good once", func(t *testing.T) {
		chat := s.chat(t, rules)
		guards := must(chat.Calls(ctx, &Call{Tool: "pay"}, &Call{Tool: "pay"}, &Call{Tool: "sign_in"}))
		must(guards[0].Run(ctx, done))
		for _, guard := range guards {
			guard.Release(ctx)
			if _, err := guard.Run(ctx, never(t)); err == nil {
				t.Error("a guard ran twice")
			}
		}
		wantOutcomes(t, chat, Succeeded, Failed)
	})

	t.Run("a cancelled tool is unknown, and one that never started has failed", func(t *testing.T) {
		chat := s.chat(t, rules)
		guards := must(chat.Calls(ctx, &Call{Tool: "pay"}, &Call{Tool: "sign_in"}))
		cancelled, cancel := context.WithCancel(ctx)
		guards[0].Run(cancelled, func(ctx context.Context, _ string) (string, error) {
			cancel()
			return "", ctx.Err()
		})
		_, err := guards[1].Run(cancelled, never(t))
		wantError(t, err, context.Canceled)
		wantOutcomes(t, chat, Unknown, Failed)
	})

	t.Run("concurrent calls pay each invoice once", func(t *testing.T) {
		chat := s.chat(t, rules)
		var paid atomic.Int32
		var group sync.WaitGroup
		for n := range 200 {
			group.Go(func() {
				_, err := chat.Call(ctx, &Call{Tool: "pay", Arguments: fmt.Sprintf(`{"id": %d}`, n%10)}, done)
				if err == nil {
					paid.Add(1)
				} else if _, ok := errors.AsType[*Refused](err); !ok {
					t.Error(err)
				}
			})
		}
		group.Wait()
		wantOutcomes(t, chat, slices.Repeat([]Outcome{Succeeded}, 10)...)
		if paid.Load() != 10 {
			t.Errorf("%d were paid", paid.Load())
		}
	})

	t.Run("errors have types", func(t *testing.T) {
		chat := s.chat(t, rules)
		chat.Toolset = "other"
		_, err := chat.Call(ctx, &Call{Tool: "pay"}, never(t))
		wantError(t, err, ErrNotFound)
		chat.ID = ""
		_, err = chat.Query(ctx)
		wantError(t, err, ErrInvalidArgument)
	})
}
