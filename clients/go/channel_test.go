package toollatch_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	. "toollatch"
	pb "toollatch/v1"
)

// A proxy stands in front of a sidecar, and notes each request's method and token.
type proxy struct {
	address string
	mutex   sync.Mutex
	seen    []string
}

// startProxy lets `tamper` replace each reply.
func startProxy(t *testing.T, target string, tamper func(method string, reply proto.Message) (proto.Message, error)) *proxy {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	p := &proxy{address: listener.Addr().String()}
	sidecar := must(grpc.NewClient(target, grpc.WithTransportCredentials(insecure.NewCredentials())))
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		method, _ := grpc.MethodFromServerStream(stream)
		token := metadata.ValueFromIncomingContext(stream.Context(), "authorization")
		request, reply := &emptypb.Empty{}, &emptypb.Empty{} // these keep unknown fields
		if err := stream.RecvMsg(request); err != nil {
			return err
		}
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.seen = append(p.seen, strings.Join(append([]string{path.Base(method)}, token...), " "))
		if err := sidecar.Invoke(stream.Context(), method, request, reply); err != nil {
			return err
		}
		tampered, err := tamper(path.Base(method), reply)
		if err != nil {
			return err
		}
		return stream.SendMsg(tampered)
	}))
	go server.Serve(listener)
	t.Cleanup(func() { server.Stop(); sidecar.Close() })
	return p
}

func (p *proxy) want(t *testing.T, want ...string) {
	t.Helper()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !slices.Equal(p.seen, want) {
		t.Errorf("it was sent %q, not %q", p.seen, want)
	}
}

// goAwayOnce relays to `target`, but answers the first request that holds `word` with a GOAWAY that
// takes only the stream before it.
func goAwayOnce(t *testing.T, target, word string) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	var done atomic.Bool
	carry := func(from, to net.Conn) {
		buffer := make([]byte, 1<<16)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			if bytes.Contains(buffer[:n], []byte(word)) && !done.Swap(true) {
				from.Write([]byte{0, 0, 8, 7, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0})
				return
			}
			to.Write(buffer[:n])
		}
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far := must(net.Dial("tcp", target))
			go carry(near, far)
			go carry(far, near)
		}
	}()
	return listener.Addr().String()
}

func TestConnections(t *testing.T) {
	s, ctx := startSidecar(t), t.Context()
	must(connect(t, s.address, Options{}).Register(ctx, rules))
	untouched := func(_ string, reply proto.Message) (proto.Message, error) { return reply, nil }
	noLane := &pb.LocateResponse{}

	t.Run("a client at the main address moves to the fast lane", func(t *testing.T) {
		main := startProxy(t, s.address, untouched)
		must(connect(t, main.address, Options{}).Conversation("c").Query(ctx))
		main.want(t, "Locate")
	})

	t.Run("a lane that cannot prove itself gets no token and no request", func(t *testing.T) {
		located := must(pb.NewLaneServiceClient(
			must(grpc.NewClient(s.address, grpc.WithTransportCredentials(insecure.NewCredentials()))),
		).Locate(ctx, &pb.LocateRequest{}))
		lane := startProxy(t, located.Addresses[len(located.Addresses)-1], func(string, proto.Message) (proto.Message, error) {
			return &pb.ProveResponse{Proof: make([]byte, 32)}, nil
		})
		located.Addresses = []string{lane.address}
		main := startProxy(t, s.address, func(method string, reply proto.Message) (proto.Message, error) {
			if method == "Locate" {
				return located, nil
			}
			return reply, nil
		})
		foreign := metadata.AppendToOutgoingContext(ctx, "authorization", "another service's")
		must(connect(t, main.address, Options{Token: "secret"}).Conversation("c").Query(foreign))
		lane.want(t, "Prove")
		main.want(t, "Locate Bearer secret", "Query Bearer secret")
	})

	t.Run("a lost reply makes no second run, and no second reset", func(t *testing.T) {
		lost := map[string]bool{}
		lossy := startProxy(t, s.address, func(method string, reply proto.Message) (proto.Message, error) {
			if method == "Locate" {
				return noLane, nil
			}
			if !lost[method] {
				lost[method] = true
				return nil, status.Error(codes.Unavailable, "lost")
			}
			return reply, nil
		})
		client := connect(t, lossy.address, Options{})
		chat := client.Conversation(t.Name())
		must(chat.Call(ctx, &Call{Tool: "pay"}, giving("paid", nil)))
		_, err := client.Service.Reset(ctx, &pb.ResetRequest{Conversation: chat.ID, All: true})
		wantError(t, err, ErrUnavailable)
		lossy.want(t, "Locate", "Admit", "Admit", "Record", "Record", "Reset")
		wantOutcomes(t, chat, Succeeded)
	})

	t.Run("a delete that came after GOAWAY is sent again", func(t *testing.T) {
		main := startProxy(t, s.address, func(method string, reply proto.Message) (proto.Message, error) {
			if method == "Locate" {
				return noLane, nil
			}
			return reply, nil
		})
		client := connect(t, goAwayOnce(t, main.address, "leaving"), Options{})
		must(client.Service.Delete(ctx, &pb.DeleteRequest{Conversation: "leaving"}))
		main.want(t, "Locate", "Locate", "Delete")
	})

	t.Run("a write with no request id is sent once", func(t *testing.T) {
		lossy := startProxy(t, s.address, func(method string, _ proto.Message) (proto.Message, error) {
			if method == "Locate" {
				return noLane, nil
			}
			return nil, status.Error(codes.Unavailable, "lost")
		})
		service, call := connect(t, lossy.address, Options{}).Service, &Call{Tool: "sign_in"}
		admit := &pb.AdmitRequest{Conversation: t.Name(), Calls: []*Call{call}}
		service.Admit(ctx, admit)
		service.Record(ctx, &pb.RecordRequest{Conversation: t.Name(), Subject: &pb.RecordRequest_Call{Call: call}, Outcome: Succeeded})
		service.Batch(ctx, &pb.BatchRequest{Operations: []*pb.Operation{{Kind: &pb.Operation_Admit{Admit: admit}}}})
		lossy.want(t, "Locate", "Admit", "Record", "Batch")
	})

	t.Run("a call that is cancelled while it is admitted gives its run back", func(t *testing.T) {
		cancelled, cancel := context.WithCancel(ctx)
		defer cancel()
		slow := startProxy(t, s.address, func(method string, reply proto.Message) (proto.Message, error) {
			if method == "Locate" {
				return noLane, nil
			}
			cancel()
			return reply, nil
		})
		chat := connect(t, slow.address, Options{}).Conversation(t.Name())
		_, err := chat.Call(cancelled, &Call{Tool: "pay"}, never(t))
		wantError(t, err, context.Canceled)
		wantOutcomes(t, chat, Failed)
	})

	t.Run("an outcome that is lost is logged, and the result stands", func(t *testing.T) {
		var log bytes.Buffer
		client := connect(t, s.address, Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		result := must(client.Conversation(t.Name()).Call(ctx, &Call{Tool: "pay"}, func(context.Context, string) (string, error) {
			client.Close()
			return "paid", nil
		}))
		if result != "paid" || !strings.Contains(log.String(), "could not record") {
			t.Errorf("it gave %q, and logged %q", result, &log)
		}
	})

	t.Run("no answer is a no, and a restart forgets nothing", func(t *testing.T) {
		chat := s.chat(t, rules)
		must(chat.Call(ctx, &Call{Tool: "pay"}, giving("paid", nil)))
		hasty := connect(t, s.address, Options{Timeout: 100 * time.Millisecond}).Conversation(t.Name())
		freeze := func() {
			s.command.Process.Signal(syscall.SIGSTOP)
			// Until it has stopped, its threads go on answering.
			syscall.Wait4(s.command.Process.Pid, nil, syscall.WUNTRACED, nil)
		}
		for _, stop := range []func(){freeze, s.kill} {
			stop()
			_, err := hasty.Call(ctx, &Call{Tool: "pay"}, never(t))
			wantError(t, err, ErrUnavailable)
		}
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				if must(chat.DryRun(ctx, &Call{Tool: "pay"}))[0].Allowed {
					t.Error("the payment was forgotten")
				}
			})
		}
		s.start()
		group.Wait()
	})
}

func TestTokens(t *testing.T) {
	token, file := strings.Repeat("t", 32), filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte(token), 0o600); err != nil {
		t.Fatal(err)
	}
	s := startSidecar(t, "--token-file", file)
	must(connect(t, s.address, Options{Token: token + "\n"}).Register(t.Context(), rules))
	_, err := connect(t, s.address, Options{Token: "wrong"}).Register(t.Context(), rules)
	wantError(t, err, ErrUnauthenticated)
}

func TestTLSChecksTheServersCertificate(t *testing.T) {
	cert, key := filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
	request := "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
	must(exec.Command("openssl", append(strings.Fields(request), "-out", cert, "-keyout", key)...).Output())
	s := startSidecar(t, "--tls-cert", cert, "--tls-key", key)
	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM(must(os.ReadFile(cert)))
	must(connect(t, s.address, Options{TLS: &tls.Config{RootCAs: authorities}}).Register(t.Context(), rules))
	_, err := connect(t, s.address, Options{TLS: &tls.Config{}, Timeout: 300 * time.Millisecond}).Register(t.Context(), rules)
	wantError(t, err, ErrUnavailable)
}

func TestSettingsThatCannotWorkAreRefusedBeforeAnythingConnects(t *testing.T) {
	for address, options := range map[string]Options{
		"":                               {},
		"localhost":                      {},
		"localhost:65536":                {},
		"http://user:secret@localhost:1": {},
		"latch.invalid:1":                {Token: "t"},
		"localhost:1":                    {Token: "a\nb"},
		"localhost:2":                    {Timeout: -1},
	} {
		_, err := NewClient(address, options)
		wantError(t, err, ErrInvalidArgument)
		if err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("the error shows a password: %v", err)
		}
	}
}
