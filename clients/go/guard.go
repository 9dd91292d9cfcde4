package toollatch

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"regexp"
	"strings"
	"sync/atomic"

	pb "toollatch/v1"
)

const (
	maxResultBytes = 1 << 20
	safeToRepeat   = "It is safe to repeat this call with exactly the same arguments."
)

// An error that was wrapped with %v, or came from another process, has only its words left.
var noAnswer = regexp.MustCompile(`(?i)timed out|timeout|deadline.exceeded|context canceled|signal: |` +
	`connection (closed|lost|reset)|(broken|closed) pipe|stream error|\bEOF\b`)

// ErrGuardUsed is the error of a guard that has already been run or released.
var ErrGuardUsed = errors.New("a guard is good for one run: it was already run or released")

// A Tool takes the call's arguments as JSON text, and gives its result as JSON or other text.
type Tool func(ctx context.Context, arguments string) (string, error)

// NoEffect marks a tool's error as meaning that nothing happened, so the call may be made again.
// The tool must return it as it is: an error that wraps it may come from a later step.
func NoEffect(err error) error {
	if _, marked := err.(noEffect); marked || err == nil {
		return err // Run takes off one mark
	}
	return noEffect{err}
}

type noEffect struct{ error }

func (e noEffect) Unwrap() error { return e.error }

// A Guard is one call that has been judged.
type Guard struct {
	Verdict *Verdict

	chat                 Conversation
	arguments, validated string
	used, retryable      atomic.Bool
}

// Advice gives, after Run, a sentence to add to the model's error if it may repeat the call.
func (g *Guard) Advice() string {
	if g.retryable.Load() {
		return " " + safeToRepeat
	}
	return ""
}

// Run gives a *Refused unless the call may start. Otherwise it gives what the tool does.
//
// An error or a panic is recorded as unknown, unless the error is from NoEffect or a failsWhen rule
// knows its text. If the outcome cannot be recorded, that is logged, and the run still counts.
func (g *Guard) Run(ctx context.Context, tool Tool) (string, error) {
	if !g.Verdict.GetAllowed() {
		return "", &Refused{g.Verdict}
	}
	if g.used.Swap(true) {
		return "", ErrGuardUsed
	}
	outcome, text := Failed, (*string)(nil)
	defer func() { g.record(ctx, outcome, text) }()
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if tool == nil {
		return "", invalid("there is no function for the tool %q", g.Verdict.Tool)
	}

	outcome = Unknown
	inside, leave := enter(ctx, g.Verdict)
	defer leave()
	result, err := tool(inside, g.arguments)
	switch err := err.(type) {
	case nil:
		outcome, text = Succeeded, &result
	case noEffect:
		outcome = Failed
		return result, err.error // without the mark, which says nothing of a tool that called this one
	default:
		if ctx.Err() == nil && !interruption(err) {
			text = new(err.Error())
		}
	}
	return result, err
}

// A timeout, a broken connection, a killed command or an answer that cannot be read is no word from
// the tool, so no failsWhen may judge it.
func interruption(err error) bool {
	_, network := errors.AsType[net.Error](err) // context.DeadlineExceeded is one
	_, unreadable := errors.AsType[*json.SyntaxError](err)
	_, misread := errors.AsType[*json.UnmarshalTypeError](err)
	return network || unreadable || misread || unanswered(err) || errors.Is(err, context.Canceled) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || noAnswer.MatchString(err.Error())
}

// Release gives back an admitted run that was never started. Otherwise it does nothing.
func (g *Guard) Release(ctx context.Context) {
	if g.Verdict.GetAllowed() && !g.used.Swap(true) {
		g.record(ctx, Failed, nil)
	}
}

func (g *Guard) record(ctx context.Context, outcome Outcome, result *string) {
	request := &pb.RecordRequest{
		Toolset: g.chat.Toolset, Conversation: g.chat.ID,
		Subject: &pb.RecordRequest_Run{Run: g.Verdict.Run}, Outcome: outcome,
	}
	if g.Verdict.WantsResult && result != nil {
		request.Result, request.Context = sendable(*result), g.chat.Context
		request.Arguments, request.Validated = g.arguments, g.validated
		request.ToolError = outcome == Unknown && request.Result != nil
	}
	warn := func(message string, detail any) {
		g.chat.client.logger.WarnContext(ctx, message,
			"conversation", g.chat.ID, "tool", g.Verdict.Tool, "run", g.Verdict.Run, "detail", detail)
	}
	reply, err := g.chat.client.Service.Record(context.WithoutCancel(ctx), request)
	if err != nil {
		warn("toollatch could not record an outcome", err)
	}
	g.retryable.Store(reply.GetRetryable())
	for _, warning := range reply.GetWarnings() {
		warn("toollatch recorded an outcome with a warning", warning)
	}
}

// sendable is nil for a result that is too long: the outcome must still be recorded.
func sendable(result string) *string {
	if result = strings.ToValidUTF8(result, "\uFFFD"); len(result) > maxResultBytes {
		return nil
	}
	return &result
}
