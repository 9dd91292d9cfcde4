// An agent loop under toollatch, with a scripted model.
//
//	go run . [ADDRESS]
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"

	"toollatch"
)

const manifest = `
- {name: sign_in}
- {name: pay, prerequisites: [sign_in], rerun: allowedWithDifferentParameters}
`

// What a model might ask for, one call a turn.
var script = []*toollatch.Call{
	{Tool: "pay", Arguments: `{"invoice": 7}`},
	{Tool: "sign_in", Arguments: `{}`},
	{Tool: "pay", Arguments: `{"invoice": 7}`},
	{Tool: "pay", Arguments: `{"invoice": 7}`},
}

var tools = map[string]toollatch.Tool{
	"sign_in": func(context.Context, string) (string, error) { return "signed in", nil },
	"pay":     func(context.Context, string) (string, error) { return "paid", nil },
}

func main() {
	address := toollatch.DefaultAddress
	if len(os.Args) > 1 {
		address = os.Args[1]
	}
	if err := run(context.Background(), address); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, address string) error {
	client, err := toollatch.NewClient(address, toollatch.Options{Toolset: "billing"})
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := client.Register(ctx, manifest); err != nil {
		return err
	}

	chat := client.Conversation(rand.Text())
	for _, call := range script {
		listing, err := chat.Query(ctx)
		if err != nil {
			return err
		}
		fmt.Println("model sees:", listing.Available)

		result, err := chat.Call(ctx, call, tools[call.Tool])
		if refused, ok := errors.AsType[*toollatch.Refused](err); ok {
			result = refused.Error()
		} else if err != nil {
			return err
		}
		fmt.Printf("%s: %s\n", call.Tool, result)
	}
	return nil
}
