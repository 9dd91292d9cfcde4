// Package toollatch asks a toollatch sidecar which tools an LLM agent may call now.
//
// It holds no rule logic, and fails closed: without a yes from the sidecar, no tool runs.
package toollatch

//go:generate sh generate.sh

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"strings"
	"time"

	"google.golang.org/grpc/metadata"

	pb "toollatch/v1"
)

// DefaultAddress is where a sidecar listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:50051"

// Options are a Client's settings. The zero value suits a sidecar on this machine.
type Options struct {
	Toolset  string        // by default, "default"
	Timeout  time.Duration // of a request, retries included; by default, five seconds
	Token    string        // without TLS it goes only to loopback addresses and Unix sockets
	TLS      *tls.Config
	Insecure bool         // send the token anywhere without TLS, where a service mesh encrypts
	Logger   *slog.Logger // for what must not cost a tool its result; by default, slog's own
}

// A Client is safe for concurrent use. Keep one for the life of the program.
type Client struct {
	// Service has every method of the contract, with this client's token, retries and errors. Give
	// each Admit, and each Record of a call, a random request id: without one it is sent only once.
	Service pb.LatchServiceClient

	toolset string
	channel *channel
	logger  *slog.Logger
}

// NewClient takes HOST:PORT or unix:PATH. Nothing connects until the first request.
func NewClient(address string, options Options) (*Client, error) {
	to, err := parseEndpoint(address)
	if err != nil {
		return nil, err
	}
	if options.Timeout < 0 {
		return nil, invalid("the timeout is below zero")
	}
	headers, err := authorization(to, options)
	if err != nil {
		return nil, err
	}
	ch := &channel{
		address:    address,
		endpoint:   to,
		tls:        options.TLS,
		headers:    headers,
		timeout:    cmp.Or(options.Timeout, 5*time.Second),
		connecting: make(chan struct{}, 1),
	}
	return &Client{
		Service: pb.NewLatchServiceClient(ch),
		toolset: cmp.Or(options.Toolset, "default"),
		channel: ch,
		logger:  cmp.Or(options.Logger, slog.Default()),
	}, nil
}

// Conversation gives a handle on a conversation of the client's toolset. It sends nothing.
func (c *Client) Conversation(id string) Conversation {
	return Conversation{Toolset: c.toolset, ID: id, client: c}
}

// Register creates or replaces the client's toolset, from a manifest's JSON or YAML text.
func (c *Client) Register(ctx context.Context, manifest string) (*pb.RegisterResponse, error) {
	return c.Service.Register(ctx, &pb.RegisterRequest{Toolset: c.toolset, Manifest: manifest})
}

// Close lets requests that have been sent end first.
func (c *Client) Close() { c.channel.close() }

func authorization(to endpoint, options Options) (metadata.MD, error) {
	token := strings.TrimSpace(options.Token)
	switch {
	case token == "":
		return nil, nil
	case strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }):
		return nil, invalid("a token is one line of ASCII text")
	case !to.local && options.TLS == nil && !options.Insecure:
		return nil, invalid("the token would travel to %s in clear: use TLS, or set Insecure "+
			"where a service mesh encrypts the connection", to.address)
	}
	return metadata.Pairs("authorization", "Bearer "+token), nil
}
