package toollatch

import (
	"context"
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	pb "toollatch/v1"
)

const (
	firstPause   = 10 * time.Millisecond
	longestPause = 200 * time.Millisecond
)

var errClosed = status.Error(codes.Unavailable, "this client is closed")

// A channel keeps one connection to a sidecar, and repeats requests until their deadline.
type channel struct {
	address    string
	endpoint   endpoint
	tls        *tls.Config
	headers    metadata.MD
	timeout    time.Duration
	connecting chan struct{} // a lock, which a request can stop waiting for

	mutex   sync.Mutex
	current *connection
	closed  bool
}

// Invoke sends the same message at every attempt, and so the same request id.
func (ch *channel) Invoke(caller context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	ctx, cancel := context.WithTimeout(caller, ch.timeout)
	defer cancel()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		conn, err := ch.acquire(ctx)
		if conn != nil {
			err = conn.Invoke(ch.authorized(ctx), method, request, reply, options...)
			if status.Code(err) == codes.DeadlineExceeded && caller.Err() == nil {
				ch.discard(conn) // its peer may have vanished
			}
			conn.release()
		}
		if err == nil {
			return nil
		}
		again := unanswered(err) && err != errClosed && (conn == nil || repeatable(request) || unprocessed(err))
		// An outcome waits for room: the tool has run, and this says so.
		crowded := status.Code(err) == codes.ResourceExhausted && method == pb.LatchService_Record_FullMethodName
		if !(again || crowded) || !sleep(ctx, pause/2+rand.N(pause/2)) {
			return ch.explained(caller, err)
		}
	}
}

// repeatable says whether a request that may have been carried out can be sent again.
func repeatable(request any) bool {
	switch request := request.(type) {
	case *pb.ResetRequest, *pb.DeleteRequest, *pb.ForkRequest:
		return false // it could erase a run made after the first, or find its own copy in the way
	case *pb.AdmitRequest:
		return request.GetRequestId() != "" || request.GetDryRun() || len(request.GetCalls()) == 0
	case *pb.RecordRequest:
		return request.GetRequestId() != "" || request.GetCall() == nil
	case *pb.BatchRequest:
		return !slices.ContainsFunc(request.GetOperations(), func(operation *pb.Operation) bool {
			return !repeatable(operation.GetAdmit()) || !repeatable(operation.GetRecord())
		})
	}
	return true
}

// NewStream completes grpc.ClientConnInterface.
func (ch *channel) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, invalid("toollatch has no streaming methods")
}

// acquire gives a connection that stays open until it is released.
func (ch *channel) acquire(ctx context.Context) (*connection, error) {
	if conn, err := ch.existing(); conn != nil || err != nil {
		return conn, err
	}
	select {
	case ch.connecting <- struct{}{}:
		defer func() { <-ch.connecting }()
	case <-ctx.Done():
		return nil, status.FromContextError(ctx.Err()).Err()
	}
	if conn, err := ch.existing(); conn != nil || err != nil {
		return conn, err
	}
	conn, err := ch.connect(ctx)
	if err != nil {
		return nil, err
	}
	ch.mutex.Lock()
	defer ch.mutex.Unlock()
	conn.users.Add(1)
	if !ch.closed {
		conn.users.Add(1)
		ch.replace(conn)
	}
	return conn, nil
}

func (ch *channel) existing() (*connection, error) {
	ch.mutex.Lock()
	defer ch.mutex.Unlock()
	if ch.closed {
		return nil, errClosed
	}
	if ch.current == nil || !ch.current.usable() {
		return nil, nil
	}
	ch.current.users.Add(1)
	return ch.current, nil
}

func (ch *channel) discard(conn *connection) {
	ch.mutex.Lock()
	defer ch.mutex.Unlock()
	if ch.current == conn {
		ch.replace(nil)
	}
}

func (ch *channel) close() {
	ch.mutex.Lock()
	defer ch.mutex.Unlock()
	ch.closed = true
	ch.replace(nil)
}

// replace needs the mutex.
func (ch *channel) replace(conn *connection) {
	if ch.current != nil {
		ch.current.release()
	}
	ch.current = conn
}

func (ch *channel) explained(caller context.Context, err error) error {
	failure := status.Convert(err)
	if unanswered(err) {
		message := fmt.Sprintf("no answer from toollatch at %s: %s", ch.address, failure.Message())
		return &Error{codes.Unavailable, message, caller.Err()}
	}
	return &Error{Code: failure.Code(), Message: failure.Message()}
}

// sleep is false if the context ended first.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
