package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// A Process is a running server that does not outlive its parent.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// StartProcess runs a server with its output in dir, and waits for ready to
// succeed.
func StartProcess(dir string, ready func() error, program string, args ...string) (*Process, error) {
	log, err := os.Create(filepath.Join(dir, "server.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	p := &Process{cmd: exec.Command(program, args...), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	dieWithParent(p.cmd)
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // Being killed is how it normally ends.
		close(p.exited)
	}()

	deadline := time.After(2 * time.Minute)
	for {
		if err = ready(); err == nil {
			return p, nil
		}
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-p.exited:
		case <-deadline:
			p.Kill()
		}
		output, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("%s did not start: %w\n%s", program, err, output)
	}
}

// Kill stops the server as a crash would, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // Fails only if it is gone already.
	<-p.exited
}

// FreePort returns a loopback port that nothing listens on.
func FreePort() (int, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port, nil
}
