package toollatch

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	pb "toollatch/v1"
)

type (
	// A Call names a tool, with its arguments as the JSON text that the model wrote.
	Call = pb.Call
	// A Verdict is the answer to one call.
	Verdict = pb.Verdict
	// An Outcome is how a run ended.
	Outcome = pb.Outcome
)

// The outcomes of a run.
const (
	Succeeded = pb.Outcome_OUTCOME_SUCCEEDED
	Failed    = pb.Outcome_OUTCOME_FAILED  // it certainly had no effect, so it uses up nothing
	Unknown   = pb.Outcome_OUTCOME_UNKNOWN // it may have had an effect, so it still counts
)

// A Conversation comes from Client.Conversation. It holds no state: copy it, and change the copy.
type Conversation struct {
	Toolset string
	ID      string
	Context string // a JSON object, which expressions read as `context`; never from the model

	client *Client
}

// A Listing has the tools that the model may see. Hiding is not enforcement: admit every call.
type Listing struct {
	*pb.QueryResponse
}

// Has says whether the model may see a tool. It allows for tools that the toolset does not name.
func (l Listing) Has(name string) bool {
	if l.GetUnlistedAllowed() {
		return !slices.Contains(l.Withheld, name)
	}
	return slices.Contains(l.GetAvailable(), name)
}

// Query lists the tools that the model may see now.
func (c Conversation) Query(ctx context.Context) (Listing, error) {
	request := &pb.QueryRequest{Toolset: c.Toolset, Conversation: c.ID, Context: c.Context}
	reply, err := c.client.Service.Query(ctx, request)
	return Listing{reply}, err
}

// Filter gives those of your own tools that the model may see now, in their order.
func Filter[T any](ctx context.Context, c Conversation, tools []T, name func(T) string) ([]T, error) {
	listing, err := c.Query(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(tools), func(tool T) bool { return !listing.Has(name(tool)) }), nil
}

// Call admits the call, runs the tool, and records how it ended. See Guard.Run.
func (c Conversation) Call(ctx context.Context, call *Call, tool Tool) (string, error) {
	guards, err := c.Calls(ctx, call)
	if err != nil {
		return "", err
	}
	return guards[0].Run(ctx, tool)
}

// Calls admits one turn's calls together, first to last. Run or Release each guard.
//
// If ctx ends while the request is under way, Calls still waits for the answer, so that it can give
// the runs back.
func (c Conversation) Calls(ctx context.Context, calls ...*Call) ([]*Guard, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	verdicts, err := c.admit(context.WithoutCancel(ctx), calls, false)
	if err != nil {
		return nil, err
	}
	guards := make([]*Guard, len(calls))
	for i, call := range calls {
		guards[i] = &Guard{Verdict: verdicts[i], chat: c, arguments: call.GetArguments(), validated: call.GetValidated()}
	}
	if err := ctx.Err(); err != nil {
		for _, guard := range guards {
			guard.Release(ctx)
		}
		return nil, err
	}
	return guards, nil
}

// DryRun gives the verdicts that Calls would, and reserves nothing.
func (c Conversation) DryRun(ctx context.Context, calls ...*Call) ([]*Verdict, error) {
	return c.admit(ctx, calls, true)
}

// Record states that an event, or a call that was never admitted, has happened. The result is JSON
// or other text, or empty if there is none.
func (c Conversation) Record(ctx context.Context, call *Call, outcome Outcome, result string) (*pb.RecordResponse, error) {
	request := &pb.RecordRequest{
		Toolset: c.Toolset, Conversation: c.ID, Context: c.Context,
		Subject: &pb.RecordRequest_Call{Call: call}, Outcome: outcome, RequestId: rand.Text(),
	}
	if result != "" {
		request.Result = sendable(result)
	}
	return c.client.Service.Record(ctx, request)
}

// UserMessage records what a person sent, once for each id, and gives what the model may then see.
// Nothing is sent to a toolset with no userMessage event.
func (c Conversation) UserMessage(ctx context.Context, text, id string) (Listing, error) {
	listing, err := c.Query(ctx)
	if err != nil || listing.GetUserEvent() == "" {
		return listing, err
	}
	if id == "" {
		return Listing{}, &Error{Code: codes.InvalidArgument, Message: "a person's message takes an id that is not empty"}
	}
	reply, err := c.client.Service.Record(ctx, &pb.RecordRequest{
		Toolset: c.Toolset, Conversation: c.ID, Context: c.Context,
		Subject: &pb.RecordRequest_Call{Call: &Call{Tool: listing.UserEvent}},
		Outcome: Succeeded, Result: sendable(text), RequestId: "message:" + id,
	})
	if err != nil {
		return Listing{}, err
	}
	for _, warning := range reply.Warnings {
		c.client.logger.WarnContext(ctx, "toollatch recorded a message with a warning", "conversation", c.ID, "detail", warning)
	}
	return c.Query(ctx)
}

// WaitForApproval waits until a verdict's Approval is decided or has lapsed. Then make the call
// again. If ctx ends first, the error matches ctx's own.
func (c Conversation) WaitForApproval(ctx context.Context, approval string) error {
	request := &pb.CheckApprovalRequest{Toolset: c.Toolset, Approval: approval}
	for ctx.Err() == nil {
		if reply, err := c.client.Service.CheckApproval(ctx, request); err != nil || reply.Ended {
			return err
		}
		sleep(ctx, time.Second)
	}
	return ctx.Err()
}

// History gives every run, oldest first.
func (c Conversation) History(ctx context.Context) ([]*pb.Run, error) {
	var runs []*pb.Run
	request := &pb.HistoryRequest{Toolset: c.Toolset, Conversation: c.ID}
	for {
		page, err := c.client.Service.History(ctx, request)
		if err != nil {
			return nil, err
		}
		runs = append(runs, page.Runs...)
		if request.PageToken = page.NextPageToken; request.PageToken == "" {
			return runs, nil
		}
	}
}

func (c Conversation) admit(ctx context.Context, calls []*Call, dryRun bool) ([]*Verdict, error) {
	reply, err := c.client.Service.Admit(ctx, &pb.AdmitRequest{
		Toolset: c.Toolset, Conversation: c.ID, Context: c.Context,
		Calls: sendingKeys(calls), RequestId: rand.Text(), DryRun: dryRun,
	})
	if err != nil {
		return nil, err
	}
	if len(reply.Verdicts) != len(calls) {
		return nil, &Error{Code: codes.Internal, Message: "the reply does not have one verdict for each call"}
	}
	return reply.Verdicts, nil
}

// sendingKeys gives copies of the calls which say that each tool gets its key, as it does in a guard.
func sendingKeys(calls []*Call) []*Call {
	copies := make([]*Call, len(calls))
	for i, call := range calls {
		copies[i] = &Call{SendsKey: true}
		proto.Merge(copies[i], call)
	}
	return copies
}
