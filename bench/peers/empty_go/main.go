// A grpc-go server whose Query does nothing, not even decode its request.
package main

import (
	"context"
	"log"
	"net"
	"os"
	"runtime/debug"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
)

type emptyCodec struct{}

func (emptyCodec) Marshal(any) (mem.BufferSlice, error) { return nil, nil }
func (emptyCodec) Unmarshal(mem.BufferSlice, any) error { return nil }
func (emptyCodec) Name() string                         { return "proto" }

func query(_ any, _ context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
	return struct{}{}, receive(nil)
}

func main() {
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	// Tuned for rate: fewer collections, no goroutine a call, no pings to size the windows.
	debug.SetGCPercent(400)
	server := grpc.NewServer(
		grpc.ForceServerCodecV2(emptyCodec{}),
		grpc.NumStreamWorkers(128),
		grpc.StaticStreamWindowSize(1<<20),
		grpc.StaticConnWindowSize(1<<20),
	)
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "toollatch.v1.LatchService",
		Methods:     []grpc.MethodDesc{{MethodName: "Query", Handler: query}},
	}, nil)
	log.Fatal(server.Serve(listener))
}
