package toollatch

import (
	"context"
	"errors"
	"sync/atomic"
)

var (
	errNoRun   = errors.New("no guard is running a tool with this context")
	errTwoKeys = errors.New("two guards are running this tool, so it has two keys")
)

// CurrentRun gives a tool the verdict that admitted it. Its Key is the run's idempotency key.
func CurrentRun(ctx context.Context) (*Verdict, error) {
	run := runIn(ctx)
	if !run.active() { // work that outlives its tool must not give this key to another request
		return nil, errNoRun
	}
	// One may be another try while the other is a new run, with a new key.
	if run.outer.active() && run.outer.verdict.Tool == run.verdict.Tool {
		return nil, errTwoKeys
	}
	return run.verdict, nil
}

type runKey struct{}

type running struct {
	verdict *Verdict
	outer   *running
	ended   atomic.Bool
}

func (r *running) active() bool { return r != nil && !r.ended.Load() }

func runIn(ctx context.Context) *running {
	run, _ := ctx.Value(runKey{}).(*running)
	return run
}

// enter gives the tool's context, and what to call once the tool has ended.
func enter(ctx context.Context, verdict *Verdict) (context.Context, func()) {
	run := &running{verdict: verdict, outer: runIn(ctx)}
	return context.WithValue(ctx, runKey{}, run), func() { run.ended.Store(true) }
}
