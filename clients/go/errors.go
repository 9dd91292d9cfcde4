package toollatch

import (
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Refused says that a call may not start. Give the model its text in place of a result.
type Refused struct {
	Verdict *Verdict
}

func (r *Refused) Error() string { return r.Verdict.GetMessage() }

// An Error means that a request was not answered. It is never a yes.
type Error struct {
	Code    codes.Code
	Message string
	cause   error // the caller's context, if that ended the request
}

// Each of these matches, with errors.Is, any Error of its code.
var (
	ErrInvalidArgument    = &Error{Code: codes.InvalidArgument, Message: "the request is malformed or over a limit"}
	ErrNotFound           = &Error{Code: codes.NotFound, Message: "there is no such toolset, run or tool"}
	ErrPermissionDenied   = &Error{Code: codes.PermissionDenied, Message: "the request is an operator's"}
	ErrResourceExhausted  = &Error{Code: codes.ResourceExhausted, Message: "there is no room for the request now"}
	ErrFailedPrecondition = &Error{Code: codes.FailedPrecondition, Message: "the request contradicts what is already so"}
	ErrInternal           = &Error{Code: codes.Internal, Message: "toollatch has a fault"}
	ErrUnavailable        = &Error{Code: codes.Unavailable, Message: "there was no answer, and a write may have happened"}
	ErrDataLoss           = &Error{Code: codes.DataLoss, Message: "what the store holds is damaged"}
	ErrUnauthenticated    = &Error{Code: codes.Unauthenticated, Message: "the token is missing or wrong"}
)

func (e *Error) Error() string { return e.Message }

// Is compares codes.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// Unwrap gives the error of the caller's context, if that ended the request.
func (e *Error) Unwrap() error { return e.cause }

// GRPCStatus lets status.Code read an Error.
func (e *Error) GRPCStatus() *status.Status { return status.New(e.Code, e.Message) }

func invalid(format string, values ...any) error {
	return &Error{Code: codes.InvalidArgument, Message: fmt.Sprintf(format, values...)}
}

func unanswered(err error) bool {
	code := status.Code(err)
	return code == codes.Unavailable || code == codes.DeadlineExceeded || code == codes.Canceled
}
