// Makes the calls that tests/slow/polyglot asks for. The line format is described there.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc/status"

	"toollatch"
)

func main() {
	clients := map[string]*toollatch.Client{} // by timeout
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		field := strings.Split(lines.Text(), "\t")
		if clients[field[2]] == nil {
			clients[field[2]] = connect(field[2])
		}
		chat := clients[field[2]].Conversation(field[1])
		chat.Toolset = field[0]
		go answer(chat, &toollatch.Call{Tool: field[3], Arguments: field[4]})
	}
}

func connect(milliseconds string) *toollatch.Client {
	timeout, err := time.ParseDuration(milliseconds + "ms")
	if err != nil {
		log.Fatal(err)
	}
	client, err := toollatch.NewClient(os.Args[1], toollatch.Options{Timeout: timeout})
	if err != nil {
		log.Fatal(err)
	}
	return client
}

func answer(chat toollatch.Conversation, call *toollatch.Call) {
	tool := func(context.Context, string) (string, error) {
		if call.Tool == "crash" {
			return "", errors.New("crashed")
		}
		return "ran", nil
	}
	result, err := chat.Call(context.Background(), call, tool)
	if refused, ok := errors.AsType[*toollatch.Refused](err); ok {
		result = refused.Error()
	} else if err != nil {
		result = fmt.Sprintf("error %d: %s", status.Code(err), err)
	}
	fmt.Println(result)
}
