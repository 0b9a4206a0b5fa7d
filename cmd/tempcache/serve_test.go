package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
)

const serveToken = "open-sesame"

// A served is a running `tempcache serve`.
type served struct {
	t       *testing.T
	cmd     *exec.Cmd
	url     string
	entries *json.Decoder
	log     bytes.Buffer // as far as it has been read
}

func startServe(t *testing.T, args ...string) *served { return start(t, serveProcess(t, args...)) }

func serveProcess(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "tempcache", append([]string{"serve", "--json", "--listen", "127.0.0.1:0"}, args...)...)
	cmd.Env = append(os.Environ(), "TEMPCACHE_TOKEN="+serveToken, "GORACE=atexit_sleep_ms=0")
	return cmd
}

func start(t *testing.T, cmd *exec.Cmd) *served {
	s := &served{t: t, cmd: cmd}
	stderr, err := s.cmd.StderrPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.cmd.Wait() }) // The end of the test's context has killed it.
	s.entries = json.NewDecoder(io.TeeReader(stderr, &s.log))
	s.url = s.awaitLog("listening")["url"].(string)
	return s
}

func (s *served) awaitLog(message string) (entry map[string]any) {
	s.t.Helper()
	for entry["msg"] != message {
		if err := s.entries.Decode(&entry); err != nil {
			s.t.Fatalf("the log lacks %q: %v\n%s", message, err, &s.log)
		}
	}
	return entry
}

func (s *served) ask(method, path, token string, wantStatus int) string {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != wantStatus {
		s.t.Fatalf("%s %s: got %s, want %d: %s %v", method, path, response.Status, wantStatus, body, err)
	}
	return string(body)
}

func (s *served) wantIn(path, text string) {
	s.t.Helper()
	if body := s.ask(http.MethodGet, path, serveToken, http.StatusOK); !strings.Contains(body, text) {
		s.t.Errorf("%s lacks %s:\n%s", path, text, body)
	}
}

func TestServeGivesTheCommandLinesJSON(t *testing.T) {
	dir := t.TempDir()
	output(t, 0, "init", dir)
	s := startServe(t, "--data", dir)
	for _, c := range [][2]string{{"maps", "3"}, {"npcs", "1"}, {"npcs", "7"}, {"objects", "3"}} {
		got, want := s.ask(http.MethodGet, "/v1/"+c[0]+"/"+c[1], serveToken, http.StatusOK), output(t, 0, "show", c[0], c[1], "--json", "--data", dir)
		if got+"\n" != want {
			t.Errorf("%v: the service gives\n%s\nand the command\n%s", c, got, want)
		}
	}
}

func TestServeFlagsReachTheCache(t *testing.T) {
	s := startServe(t, "--data", testworld.New(t).Maps(3).Dir, "--budget", "1.5MiB", "--map-idle", "never", "--preload", "1,2")
	s.wantIn("/v1/maps/3", "Map 3")
	s.wantIn("/v1/stats", `"budget_bytes":1572864`)
	s.wantIn("/v1/stats/maps", `"preloaded":true,"evict_in_seconds":null},{"id":3`)
	s.wantIn("/v1/stats/maps", `"preloaded":false,"evict_in_seconds":null}`)
	s.ask(http.MethodGet, "/v1/stats", "wrong", http.StatusUnauthorized)
}

func TestServeReloadsOnSIGHUPAndEndsOnSIGTERM(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has neither signal")
	}
	w := testworld.New(t).Items(3, 10)
	s := startServe(t, "--data", w.Dir)
	signalAndAwait := func(signal os.Signal, message string) {
		if err := s.cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		s.awaitLog(message)
	}
	s.wantIn("/v1/objects/2", `"price":10`)
	w.Items(3, 11)
	signalAndAwait(syscall.SIGHUP, "reloaded")
	s.wantIn("/v1/objects/2", `"price":11`)
	signalAndAwait(syscall.SIGTERM, "draining")
	if err := s.cmd.Wait(); err != nil {
		t.Errorf("after SIGTERM: %v", err)
	}
}

func TestServeOutlivesItsDatabaseAndKeepsItsSecrets(t *testing.T) {
	const password = "hunter2"
	server := testenv.OwnMySQL(t)
	dsn := server.NewDatabase(t)
	testenv.MustExec(t, dsn, "CREATE TABLE objects (id INT, price INT); INSERT INTO objects VALUES (1, 10);"+
		"CREATE USER game@localhost IDENTIFIED BY '"+password+"'; GRANT SELECT ON *.* TO game@localhost")
	_, place, _ := strings.Cut(dsn, "@")
	s := startServe(t, "--data", t.TempDir(), "--mysql", "game:"+password+"@"+place)

	testenv.MustExec(t, dsn, "UPDATE objects SET price = 11")
	s.ask(http.MethodPost, "/v1/reload", serveToken, http.StatusOK)
	server.Kill()
	said := s.ask(http.MethodPost, "/v1/reload", serveToken, http.StatusServiceUnavailable)
	s.awaitLog("reload failed; the old data is still served")
	s.wantIn("/v1/objects/1", `"price":11`)

	t.Setenv("TEMPCACHE_TOKEN", serveToken)
	said += s.log.String() + s.ask(http.MethodGet, "/v1/stats", serveToken, http.StatusOK) + output(t, 0, "serve", "--help")
	if strings.Contains(said, password) || strings.Contains(said, serveToken) {
		t.Errorf("a secret is in:\n%s", said)
	}
}

func TestServeRefusesToStart(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	t.Setenv("TEMPCACHE_DATA", testworld.New(t).Maps(1).Dir)
	t.Setenv("TEMPCACHE_LISTEN", taken.Addr().String()) // So that a mistake that slips through cannot go on to serve.

	for _, c := range []struct {
		args   string
		status int
		text   string
	}{
		{"", 1, port},
		{"--preload 9", 1, "map 9: not found"},
		{"--listen :" + port, 2, "needs a token"},
		{"--listen " + port, 2, "HOST:PORT"},
		{"--budget lots", 2, "not a size"},
		{"--budget 0", 2, "not a size"},
		{"--budget 1,5GiB", 2, "not a size"},
		{"--budget 9EiB", 2, "not a size"},
		{"--map-idle 3", 2, "not a time"},
		{"--record-idle 0s", 2, "not a time"},
		{"--preload town", 2, "not an id"},
		{"--watch --offline", 2, "cannot go with"},
	} {
		t.Run(c.args, func(t *testing.T) {
			var stderr bytes.Buffer
			status := run(t.Context(), strings.Fields("tempcache serve "+c.args), io.Discard, &stderr)
			if status != c.status || !strings.Contains(stderr.String(), c.text) {
				t.Errorf("got status %d and %s\nwant %d and %q", status, &stderr, c.status, c.text)
			}
		})
	}
}

func TestCommandsBesideAServerDoNotChangeWhatItServes(t *testing.T) {
	w := testworld.New(t).Maps(1).Items(3, 10)
	output(t, 0, "warm", "--data", w.Dir)
	output(t, 0, "warm", "--data", w.Items(3, 20).Dir)
	s := startServe(t, "--data", w.Dir, "--offline")
	want := output(t, 0, "show", "object", "1", "--json", "--data", w.Dir, "--offline")

	output(t, 0, "show", "object", "1", "--data", w.Items(3, 30).Dir)
	if got := output(t, 0, "clean", "--data", w.Dir); !strings.Contains(got, "kept 2 that a running process is using") {
		t.Error(got)
	}
	s.ask("POST", "/v1/reload", serveToken, http.StatusOK)
	if got := s.ask("GET", "/v1/objects/1", serveToken, http.StatusOK); strings.TrimSpace(got) != strings.TrimSpace(want) {
		t.Errorf("it serves %s, want %s", got, want)
	}
}

func TestTablesPrintsWhatTheServiceSends(t *testing.T) {
	dir := t.TempDir()
	output(t, 0, "init", dir)
	flags := []string{"--data", dir, "--index", "objects.name"}
	sent := startServe(t, flags...).ask("GET", "/v1/tables", serveToken, http.StatusOK)
	if printed := output(t, 0, append(flags, "tables", "--json")...); strings.TrimSpace(printed) != strings.TrimSpace(sent) {
		t.Errorf("printed %s\nsent %s", printed, sent)
	}
}
