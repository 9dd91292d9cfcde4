package toollatch

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"math"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	pb "toollatch/v1"
)

const (
	proofBytes   = 32
	proofTimeout = time.Second // whatever holds a lane's address may never answer
)

// grpc-go dials again for a call that its peer has not acted on, as after GOAWAY, and keeps only the
// text of this error. No peer can know the text.
var errNoRedial = errors.New("the connection closed (" + rand.Text() + ")")

func unprocessed(err error) bool { return strings.Contains(err.Error(), errNoRedial.Error()) }

// A connection is one socket. It never dials again, since a lane's address can change hands.
type connection struct {
	*grpc.ClientConn
	users atomic.Int64 // the channel, while this is its current one, and each request under way
}

func dial(to endpoint, config *tls.Config) (*connection, error) {
	security := insecure.NewCredentials()
	if config != nil {
		security = credentials.NewTLS(config)
	}
	var dialed atomic.Bool
	once := func(ctx context.Context, _ string) (net.Conn, error) {
		if dialed.Swap(true) {
			return nil, errNoRedial
		}
		return new(net.Dialer).DialContext(ctx, to.network, to.address)
	}
	conn, err := grpc.NewClient("passthrough:///"+to.authority(),
		grpc.WithContextDialer(once),
		grpc.WithTransportCredentials(security),
		grpc.WithIdleTimeout(0),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	)
	if err != nil {
		return nil, err
	}
	return &connection{ClientConn: conn}, nil
}

func (c *connection) usable() bool { return c.GetState() == connectivity.Ready }

func (c *connection) release() {
	if c.users.Add(-1) == 0 {
		c.Close()
	}
}

// connect reaches a sidecar: its fast lane, if it is on this machine and proves to have one.
func (ch *channel) connect(ctx context.Context) (*connection, error) {
	main, err := dial(ch.endpoint, ch.tls)
	if err != nil {
		return nil, err
	}
	located, err := pb.NewLaneServiceClient(main).Locate(ch.authorized(ctx), &pb.LocateRequest{})
	if unanswered(err) {
		main.Close()
		return nil, err
	}
	if ch.endpoint.local && ch.tls == nil && len(located.GetProof()) == proofBytes {
		for _, address := range located.Addresses {
			if lane := ch.proved(ctx, address, located); lane != nil {
				main.Close()
				return lane, nil
			}
		}
	}
	return main, nil
}

func (ch *channel) proved(ctx context.Context, address string, located *pb.LocateResponse) *connection {
	to, err := parseEndpoint(address)
	if err != nil || !to.local {
		return nil
	}
	lane, err := dial(to, nil)
	if err != nil {
		return nil
	}
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithTimeout(ctx, min(proofTimeout, time.Until(deadline)/3))
	defer cancel()

	service := pb.NewLaneServiceClient(lane)
	bare := metadata.NewOutgoingContext(ctx, nil)
	answer, err := service.Prove(bare, &pb.ProveRequest{Challenge: located.Challenge})
	if err == nil && hmac.Equal(answer.Proof, located.Proof) {
		// This fails if a proxy was adding the token for us.
		if _, err := service.Locate(ch.authorized(ctx), &pb.LocateRequest{}); err == nil {
			return lane
		}
	}
	lane.Close()
	return nil
}

// authorized drops the caller's own metadata, which may hold a token for some other service.
func (ch *channel) authorized(ctx context.Context) context.Context {
	return metadata.NewOutgoingContext(ctx, ch.headers)
}
