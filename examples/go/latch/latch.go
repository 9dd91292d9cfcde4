// Package latch is what an agent needs around the generated stubs: deadlines, retries, and a
// guard that runs a tool only after a yes.
package latch

import (
	"context"
	"crypto/rand"
	"log"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	pb "example.com/agent/gen/toollatch/v1"
)

const attempts = 3

var unanswered = []codes.Code{codes.Unavailable, codes.DeadlineExceeded, codes.Canceled}

// A Tool takes its arguments as JSON text.
type Tool func(ctx context.Context, arguments string) (string, error)

// Dial connects to a sidecar on this machine, and reconnects quickly after it restarts.
func Dial(address string) (*grpc.ClientConn, error) {
	quickly := backoff.DefaultConfig
	quickly.BaseDelay, quickly.MaxDelay = 100*time.Millisecond, 200*time.Millisecond
	return grpc.NewClient(address,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: quickly, MinConnectTimeout: 5 * time.Second}),
	)
}

// A Conversation is safe for concurrent use.
type Conversation struct {
	Service pb.LatchServiceClient
	Toolset string
	ID      string
	Timeout time.Duration // of each attempt at a request
}

// Register sets the toolset's rules, from JSON or YAML.
func (c Conversation) Register(ctx context.Context, manifest string) error {
	request := &pb.RegisterRequest{Toolset: c.Toolset, Manifest: manifest}
	_, err := send(ctx, c.Timeout, c.Service.Register, request)
	return err
}

// Available names the tools that the model may see now.
func (c Conversation) Available(ctx context.Context) ([]string, error) {
	request := &pb.QueryRequest{Toolset: c.Toolset, Conversation: c.ID}
	listing, err := send(ctx, c.Timeout, c.Service.Query, request)
	return listing.GetAvailable(), err
}

// Call runs the tool if the rules allow it. It returns the text for the model: the tool's result,
// or why the call was refused. If the sidecar does not answer, the tool does not run.
func (c Conversation) Call(ctx context.Context, call *pb.Call, tool Tool) (string, error) {
	admitted, err := send(ctx, c.Timeout, c.Service.Admit, &pb.AdmitRequest{
		Toolset: c.Toolset, Conversation: c.ID, Calls: []*pb.Call{call}, RequestId: rand.Text(),
	})
	if err != nil {
		return "", err
	}
	verdict := admitted.Verdicts[0]
	if !verdict.Allowed {
		return verdict.Message, nil
	}

	outcome := pb.Outcome_OUTCOME_UNKNOWN // after an error or a panic, it may have had an effect
	defer func() { c.record(context.WithoutCancel(ctx), verdict.Run, outcome) }()
	result, err := tool(ctx, call.Arguments)
	if err == nil {
		outcome = pb.Outcome_OUTCOME_SUCCEEDED
	}
	return result, err
}

// record never costs the caller the tool's result: a run left pending still counts.
func (c Conversation) record(ctx context.Context, run string, outcome pb.Outcome) {
	_, err := send(ctx, c.Timeout, c.Service.Record, &pb.RecordRequest{
		Toolset: c.Toolset, Conversation: c.ID,
		Subject: &pb.RecordRequest_Run{Run: run}, Outcome: outcome,
	})
	if err != nil {
		log.Printf("run %s stays pending: %v", run, err)
	}
}

// send repeats a request that got no answer. It is the same message, with the same request id.
func send[Request, Reply any](
	ctx context.Context,
	timeout time.Duration,
	method func(context.Context, Request, ...grpc.CallOption) (Reply, error),
	request Request,
) (Reply, error) {
	for attempt := 1; ; attempt++ {
		limited, cancel := context.WithTimeout(ctx, timeout)
		reply, err := method(limited, request, grpc.WaitForReady(true))
		cancel()
		if !slices.Contains(unanswered, status.Code(err)) || attempt == attempts || ctx.Err() != nil {
			return reply, err
		}
	}
}
