package testenv

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// The one account of an [S3]. Its secret has a slash, as Amazon's often do.
const (
	S3Key    = "testkey"
	S3Secret = "hunter2/hunter2"
)

// S3Bucket is the one bucket of an [S3]. Anybody may read it.
const S3Bucket = "game"

// An S3 is a private SeaweedFS server on loopback, with its telemetry off.
type S3 struct {
	Addr string // host:port

	filer   string
	dir     string
	process *Process
}

// StartS3 starts the weed on PATH.
func StartS3() (s *S3, err error) {
	program, err := exec.LookPath("weed")
	if err != nil {
		return nil, err
	}
	for range 3 { // It needs eight free ports, and another program may take one first.
		if s, err = startS3(program); err == nil {
			break
		}
	}
	return s, err
}

func startS3(program string) (_ *S3, err error) {
	ports := map[string]int{}
	args := []string{
		"server", "-filer", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=16", "-volume.minFreeSpace=0", "-s3.port.iceberg=0",
	}
	for _, role := range []string{"master", "volume", "filer", "s3"} {
		for _, flag := range []string{role + ".port", role + ".port.grpc"} {
			if ports[flag], err = FreePort(); err != nil {
				return nil, err
			}
			args = append(args, fmt.Sprintf("-%s=%d", flag, ports[flag]))
		}
	}
	dir, err := os.MkdirTemp("", "s3")
	if err != nil {
		return nil, err
	}
	s := &S3{Addr: "127.0.0.1:" + strconv.Itoa(ports["s3.port"]), filer: "127.0.0.1:" + strconv.Itoa(ports["filer.port"]), dir: dir}
	accounts := filepath.Join(dir, "accounts.json")
	err = os.WriteFile(accounts, fmt.Appendf(nil, `{"identities": [
		{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "Write", "List"]},
		{"name": "anonymous", "actions": ["Read"]}]}`, S3Key, S3Secret), 0o600)
	if err == nil {
		args = append(args, "-dir="+dir, "-s3.config="+accounts, "-filer.localSocket="+filepath.Join(dir, "filer.sock"), "-s3.localSocket="+filepath.Join(dir, "s3.sock"))
		s.process, err = StartProcess(dir, s.ready, program, args...)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return s, nil
}

// ready makes the bucket by putting a file in its folder, and reads that back through S3.
func (s *S3) ready() error {
	client := http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	for _, step := range [][3]string{
		{http.MethodPut, s.filer + "/buckets/" + S3Bucket + "/ready", "yes"},
		{http.MethodGet, s.Addr + "/" + S3Bucket + "/ready", ""},
	} {
		request, err := http.NewRequest(step[0], "http://"+step[1], strings.NewReader(step[2]))
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		if _ = response.Body.Close(); response.StatusCode >= http.StatusMultipleChoices {
			return fmt.Errorf("%s %s: %s", step[0], step[1], response.Status)
		}
	}
	return nil
}

// Close stops the server and deletes its data.
func (s *S3) Close() {
	s.process.Kill()
	_ = os.RemoveAll(s.dir) // A leftover temporary directory harms no test.
}

// URL returns the address of a store in the bucket, with its credentials and endpoint.
func (s *S3) URL(prefix string) string {
	return fmt.Sprintf("s3://%s:%s@%s/%s?endpoint=http://%s", S3Key, strings.ReplaceAll(S3Secret, "/", "%2F"), S3Bucket, prefix, s.Addr)
}

var sharedS3 = sync.OnceValues(func() (*S3, error) {
	s, err := StartS3()
	if err == nil {
		AtExit(s.Close)
	}
	return s, err
})

// SharedS3 gives a package's tests one server between them. Its TestMain must call [Run].
func SharedS3(t testing.TB) *S3 {
	t.Helper()
	s, err := sharedS3()
	if errors.Is(err, exec.ErrNotFound) {
		Missing(t, "weed (SeaweedFS)")
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}
