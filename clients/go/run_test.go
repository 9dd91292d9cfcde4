package toollatch_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "toollatch"
	pb "toollatch/v1"
)

func TestARunInDoubtIsTriedAgainWithItsKey(t *testing.T) {
	chat := startSidecar(t).chat(t, "[{name: charge, idempotentFor: 1h}, {name: mail}]")
	var keys []string
	var inside context.Context
	timingOut := func(ctx context.Context, _ string) (string, error) {
		keys, inside = append(keys, must(CurrentRun(ctx)).Key), ctx
		return "", context.DeadlineExceeded
	}
	charge := &Call{Tool: "charge"}
	for _, call := range []*Call{charge, charge, {Tool: "mail"}} {
		guard := must(chat.Calls(t.Context(), call))[0]
		guard.Run(t.Context(), timingOut)
		if advised := strings.Contains(guard.Advice(), "safe to repeat"); advised != (call == charge) {
			t.Errorf("the advice for %s is %q", call.Tool, guard.Advice())
		}
	}
	if len(keys[0]) != 36 || keys[1] != keys[0] || keys[2] == keys[0] || charge.SendsKey {
		t.Errorf("the keys are %q, and the caller's call is %v", keys, charge)
	}
	must(chat.Call(t.Context(), charge, giving("paid", nil)))
	wantOutcomes(t, chat, Succeeded, Unknown)

	for _, ctx := range []context.Context{t.Context(), inside} {
		if _, err := CurrentRun(ctx); err == nil {
			t.Error("there is a run outside a tool")
		}
	}
}

func TestAToolInTwoGuardsHasNoKey(t *testing.T) {
	chat := startSidecar(t).chat(t, "[{name: outer}, {name: inner}]")
	name := func(ctx context.Context, _ string) (string, error) {
		verdict, err := CurrentRun(ctx)
		return verdict.GetTool(), err
	}
	must(chat.Call(t.Context(), &Call{Tool: "outer"}, func(ctx context.Context, _ string) (string, error) {
		if tool := must(chat.Call(ctx, &Call{Tool: "inner"}, name)); tool != "inner" {
			t.Errorf("the inner tool has the run of %q", tool)
		}
		if _, err := chat.Call(ctx, &Call{Tool: "outer"}, name); err == nil {
			t.Error("it has a key")
		}
		return "", nil
	}))
}

func TestAnOperatorsApprovalIsWaitedFor(t *testing.T) {
	file := filepath.Join(t.TempDir(), "operator")
	if err := os.WriteFile(file, []byte("secret"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := startSidecar(t, "--operator-token-file", file)
	operator := connect(t, s.address, Options{Token: "secret"})
	must(operator.Register(t.Context(), "[{name: refund, needsApproval: {by: operator}}]"))
	chat := connect(t, s.address, Options{}).Conversation("c")
	refund := &Call{Tool: "refund", Approved: true}

	verdict := must(chat.Calls(t.Context(), refund))[0].Verdict
	if !verdict.ByOperator || verdict.Reason != pb.Reason_REASON_APPROVAL_NEEDED {
		t.Fatalf("the verdict is %v", verdict)
	}
	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := chat.WaitForApproval(brief, verdict.Approval); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a wait that nobody ended gave %v", err)
	}

	waited := make(chan error)
	go func() { waited <- chat.WaitForApproval(t.Context(), verdict.Approval) }()
	must(exec.Command("toollatch", "approve", verdict.Approval, "--address", s.address, "--token-file", file).Output())
	if err := <-waited; err != nil {
		t.Fatal(err)
	}
	must(chat.Call(t.Context(), refund, giving("refunded", nil)))
	wantOutcomes(t, chat, Succeeded)
}
