// An agent loop under toollatch, with a scripted model.
//
//	go generate && go run . [ADDRESS]
package main

//go:generate sh generate.sh

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"time"

	pb "example.com/agent/gen/toollatch/v1"
	"example.com/agent/latch"
)

const manifest = `
- {name: sign_in}
- {name: pay, prerequisites: [sign_in], rerun: allowedWithDifferentParameters}
`

// What a model might ask for, one call a turn.
var script = []*pb.Call{
	{Tool: "pay", Arguments: `{"invoice": 7}`},
	{Tool: "sign_in", Arguments: `{}`},
	{Tool: "pay", Arguments: `{"invoice": 7}`},
	{Tool: "pay", Arguments: `{"invoice": 7}`},
}

var tools = map[string]latch.Tool{
	"sign_in": func(context.Context, string) (string, error) { return "signed in", nil },
	"pay":     func(context.Context, string) (string, error) { return "paid", nil },
}

func main() {
	address := "127.0.0.1:50051"
	if len(os.Args) > 1 {
		address = os.Args[1]
	}
	if err := run(context.Background(), address); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, address string) error {
	conn, err := latch.Dial(address)
	if err != nil {
		return err
	}
	defer conn.Close()

	chat := latch.Conversation{
		Service: pb.NewLatchServiceClient(conn),
		Toolset: "billing",
		ID:      rand.Text(),
		Timeout: 5 * time.Second,
	}
	if err := chat.Register(ctx, manifest); err != nil {
		return err
	}
	for _, call := range script {
		available, err := chat.Available(ctx)
		if err != nil {
			return err
		}
		fmt.Println("model sees:", available)

		result, err := chat.Call(ctx, call, tools[call.Tool])
		if err != nil {
			return err
		}
		fmt.Printf("%s: %s\n", call.Tool, result)
	}
	return nil
}
