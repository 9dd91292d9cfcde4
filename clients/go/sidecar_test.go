package toollatch_test

import (
	"bufio"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"toollatch"
)

const patience = time.Minute // only a hang takes this long, even on a busy machine

var serving = regexp.MustCompile(`Serving on ([^\s"]+)`)

// A sidecar is a real `toollatch serve` from PATH, on free ports.
type sidecar struct {
	t       *testing.T
	address string
	options []string
	command *exec.Cmd
}

func startSidecar(t *testing.T, options ...string) *sidecar {
	state := filepath.Join(t.TempDir(), "state.db")
	common := []string{"serve", "--state", state, "--fast-listen", "127.0.0.1:0"}
	s := &sidecar{t: t, address: "127.0.0.1:0", options: append(common, options...)}
	s.start()
	t.Cleanup(s.kill)
	return s
}

// start takes the same main port a second time.
func (s *sidecar) start() {
	s.command = exec.Command("toollatch", append(s.options, "--listen", s.address)...)
	s.command.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TOOLLATCH_") })
	output := must(s.command.StderrPipe())
	if err := s.command.Start(); err != nil {
		s.t.Fatal(err)
	}
	var log []string
	for lines := bufio.NewScanner(output); lines.Scan(); log = append(log, lines.Text()) {
		if found := serving.FindStringSubmatch(lines.Text()); found != nil {
			s.address = found[1]
			go io.Copy(io.Discard, output)
			return
		}
	}
	s.t.Fatalf("the sidecar exited: %q", log)
}

func (s *sidecar) kill() {
	s.command.Process.Kill()
	s.command.Wait()
}

func connect(t *testing.T, address string, options toollatch.Options) *toollatch.Client {
	if options.Timeout == 0 {
		options.Timeout = patience
	}
	client := must(toollatch.NewClient(address, options))
	t.Cleanup(client.Close)
	return client
}

// chat gives a conversation of a new toolset.
func (s *sidecar) chat(t *testing.T, manifest string) toollatch.Conversation {
	client := connect(t, s.address, toollatch.Options{Toolset: rand.Text()})
	must(client.Register(t.Context(), manifest))
	return client.Conversation("c")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantOutcomes(t *testing.T, chat toollatch.Conversation, want ...toollatch.Outcome) {
	t.Helper()
	var got []toollatch.Outcome
	for _, run := range must(chat.History(t.Context())) {
		got = append(got, run.Outcome)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the outcomes are %v, not %v", got, want)
	}
}
