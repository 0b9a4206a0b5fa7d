package mysql_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/internal/sqltest"
	"github.com/tempcache/tempcache/loader/mysql"
)

func TestMySQLFaultsGiveAClearErrorWithoutThePassword(t *testing.T) {
	server := testenv.OwnMySQL(t)
	// 64 MB, which is more than the sockets between the two can hold.
	testenv.MustExec(t, server.NewDatabase(t), "CREATE TABLE objects (id INT PRIMARY KEY, pad MEDIUMTEXT); INSERT INTO objects VALUES (0, REPEAT('x', 62500));"+
		doubled("objects", "pad", 10)+"CREATE USER 'game'@'127.0.0.1' IDENTIFIED BY 's3cr#t;@/'; GRANT SELECT ON *.* TO 'game'@'127.0.0.1'")

	type setup struct {
		proxy  *testenv.Proxy
		cancel func()
	}
	stall := func(s setup) { s.proxy.Stall() }
	for _, test := range []struct {
		name, options  string
		before, during func(setup)
		want           string
	}{
		{name: "wrong password", options: "?password=s3cr3t", want: "Access denied"},
		{name: "silent from the start", options: "?timeout=200ms", before: stall, want: "no answer within 200ms"},
		{name: "stalls mid-result", options: "?readTimeout=2s", during: stall, want: "table objects: the server sent nothing for 2s"},
		{name: "cancelled while stalled", during: func(s setup) { stall(s); time.AfterFunc(time.Millisecond, s.cancel) }, want: "context canceled"},
		{name: "cut mid-result", during: func(s setup) { s.proxy.Cut() }, want: "table objects: the connection was lost"},
		{name: "dies mid-result", during: func(setup) { server.Kill() }, want: "table objects: the connection was lost"},
		{name: "down", want: "MySQL 127.0.0.1:"},
	} {
		t.Run(test.name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			s := setup{testenv.NewProxy(t, server.Addr), cancel}
			if test.before != nil {
				test.before(s)
			}
			db, err := mysql.Format.Open(ctx, "game:s3cr#t;@/@tcp("+s.proxy.Addr+")/test1"+test.options)
			if err == nil {
				defer db.Close()
				rows := 0
				err = db.Read(ctx, loader.Request{From: "objects"}, sqltest.EachRow(func() error {
					if rows++; rows == 5 && test.during != nil {
						test.during(s)
					}
					return nil
				}))
			}
			sqltest.WantError(t, err, test.want)
			if err != nil && (strings.Contains(err.Error(), "s3cr") || errors.Is(err, loader.ErrUnavailable) == (ctx.Err() != nil)) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestSSLModes(t *testing.T) {
	certificate, stranger := selfSigned(t), selfSigned(t)
	server, err := testenv.StartMySQL("--ssl-cert="+certificate, "--ssl-key="+certificate)
	if err != nil {
		testenv.SharedMySQL(t) // Skips if there is no server program.
		t.Fatal(err)
	}
	defer server.Close()
	testenv.MustExec(t, server.NewDatabase(t), "CREATE USER game@'127.0.0.1' IDENTIFIED BY 'pw' REQUIRE SSL; GRANT SELECT ON *.* TO game@'127.0.0.1'")

	byName := strings.Replace(server.Addr, "127.0.0.1", "localhost", 1)
	for _, test := range []struct{ host, mode, ca, want string }{
		{server.Addr, "DISABLED", "", "Access denied"},
		{server.Addr, "PREFERRED", "", ""},
		{server.Addr, "REQUIRED", "", ""},
		{byName, "VERIFY_CA", certificate, ""},
		{byName, "", stranger, "unknown authority"},
		{server.Addr, "VERIFY_IDENTITY", certificate, ""},
		{byName, "VERIFY_IDENTITY", certificate, "localhost"},
	} {
		db, err := mysql.Format.Open(t.Context(), "mysql://"+test.host+"/test1?user=game&password=pw&ssl-mode="+test.mode+"&ssl-ca="+url.QueryEscape(test.ca))
		switch {
		case test.want != "":
			sqltest.WantError(t, err, test.want)
		case err != nil:
			t.Errorf("%v: %v", test, err)
		default:
			db.Close()
		}
	}
}

// selfSigned returns a file with a key and its certificate for 127.0.0.1.
func selfSigned(t *testing.T) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "test"}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	content := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	path := filepath.Join(t.TempDir(), "server.pem")
	if err := errors.Join(certificateErr, keyErr, os.WriteFile(path, content, 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}
