package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strconv"

	"github.com/tempcache/tempcache/internal/testenv"
)

// A server is a child process on a loopback port.
type server struct {
	*testenv.Process
	port string
}

func (s *server) address() string        { return net.JoinHostPort("127.0.0.1", s.port) }
func (s *server) url(path string) string { return "http://" + s.address() + path }

// A workshop is a temporary folder for the programs, their logs and the world.
type workshop string

func (w workshop) path(name string) string { return filepath.Join(string(w), name) }

func (w workshop) build(ctx context.Context) error {
	const module = "github.com/tempcache/tempcache"
	_, err := output(ctx, "go", "build", "-o", string(w), module+"/cmd/tempcache", module+"/bench/http/bare")
	return err
}

// start runs the command that it is given for a free port, and waits until the port answers.
func (w workshop) start(command func(s *server) []string) (*server, error) {
	port, err := testenv.FreePort()
	if err != nil {
		return nil, err
	}
	s := &server{port: strconv.Itoa(port)}
	args := command(s)
	s.Process, err = testenv.StartProcess(string(w), func() error {
		conn, err := net.Dial("tcp", s.address())
		if err != nil {
			return err
		}
		return conn.Close()
	}, args[0], args[1:]...)
	return s, err
}

// startService has empty flags, which win over TEMPCACHE_* variables that might point at a real world.
func (w workshop) startService(data string) (*server, error) {
	return w.start(func(s *server) []string {
		return []string{w.path("tempcache"), "serve", "--data", data, "--listen", s.address(), "--budget", budget, "--mysql=", "--maps=", "--temp=", "--token="}
	})
}

func (w workshop) startBare(body []byte) (*server, error) {
	return w.start(func(s *server) []string { return []string{w.path("bare"), s.address(), string(body)} })
}

// startRedis returns a server that holds these values and saves nothing.
func (w workshop) startRedis(values map[string][]byte) (*server, error) {
	s, err := w.start(func(s *server) []string {
		return []string{"redis-server", "--bind", "127.0.0.1", "--port", s.port, "--save", "", "--dir", string(w)}
	})
	if err != nil {
		return nil, err
	}
	if err := setAll(s.address(), values); err != nil {
		s.Kill()
		return nil, fmt.Errorf("filling Redis: %w", err)
	}
	return s, nil
}

func setAll(address string, values map[string][]byte) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	command := fmt.Appendf(nil, "*%d\r\n$4\r\nMSET\r\n", 1+2*len(values))
	for key, value := range values {
		command = fmt.Appendf(command, "$%d\r\n%s\r\n$%d\r\n%s\r\n", len(key), key, len(value), value)
	}
	if _, err := conn.Write(command); err != nil {
		return err
	}
	if reply, err := bufio.NewReader(conn).ReadString('\n'); err != nil {
		return err
	} else if reply != "+OK\r\n" {
		return fmt.Errorf("it replied %q", reply)
	}
	return nil
}

// fetch returns the body of a response whose status is 200.
func fetch(ctx context.Context, method, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %s", method, url, response.Status, body)
	}
	return body, err
}
