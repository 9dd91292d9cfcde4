// Makes the calls that tests/polyglot asks for. The line format is described there.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/status"

	pb "example.com/agent/gen/toollatch/v1"
	"example.com/agent/latch"
)

func main() {
	conn, err := latch.Dial(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	service := pb.NewLatchServiceClient(conn)
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		field := strings.Split(lines.Text(), "\t")
		milliseconds, err := strconv.Atoi(field[2])
		if err != nil {
			log.Fatal(err)
		}
		timeout := time.Duration(milliseconds) * time.Millisecond
		chat := latch.Conversation{Service: service, Toolset: field[0], ID: field[1], Timeout: timeout}
		go answer(chat, &pb.Call{Tool: field[3], Arguments: field[4]})
	}
}

func answer(chat latch.Conversation, call *pb.Call) {
	tool := func(context.Context, string) (string, error) {
		if call.Tool == "crash" {
			return "", errors.New("crashed")
		}
		return "ran", nil
	}
	result, err := chat.Call(context.Background(), call, tool)
	if err != nil {
		failure := status.Convert(err)
		result = fmt.Sprintf("error %d: %s", failure.Code(), failure.Message())
	}
	fmt.Println(result)
}
