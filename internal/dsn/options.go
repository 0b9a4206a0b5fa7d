package dsn

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"

	"github.com/go-sql-driver/mysql"
)

var (
	errBadOption  = errors.New("the MySQL DSN has an option that is not the Go driver's, ssl-mode, ssl-ca or a server variable")
	errBadSSLMode = errors.New("ssl-mode in the MySQL DSN: want DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")

	variableName = regexp.MustCompile(`^[\w.@]+$`)
	separators   = strings.NewReplacer("-", "", "_", "")
)

// takeOptions applies those that other clients' URLs have. The driver would send
// them to the server as variables, and the server would quote them in its error.
func takeOptions(cfg *mysql.Config) error {
	var mode, ca string
	for name, value := range cfg.Params {
		switch separators.Replace(strings.ToLower(name)) {
		case "user", "username":
			cfg.User = value
		case "password", "passwd", "pass", "pwd":
			cfg.Passwd = value
		case "sslmode":
			mode = separators.Replace(strings.ToLower(value))
		case "sslca":
			ca = value
		default:
			if !variableName.MatchString(name) {
				return errBadOption
			}
			continue
		}
		delete(cfg.Params, name)
	}
	if mode == "" && ca == "" {
		return nil
	}
	return setTLS(cfg, mode, ca)
}

// setTLS gives the modes the meanings that they have in MySQL's own client.
func setTLS(cfg *mysql.Config, mode, caFile string) error {
	var roots *x509.CertPool
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return fmt.Errorf("ssl-ca in the MySQL DSN: %w", err)
		}
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM(pem) {
			return fmt.Errorf("ssl-ca in the MySQL DSN: %s holds no certificate", caFile)
		}
	}

	cfg.TLSConfig, cfg.AllowFallbackToPlaintext = "", mode == "preferred" || mode == "prefer"
	switch mode {
	case "disabled", "disable":
		cfg.TLS = nil
	case "preferred", "prefer", "required", "require":
		cfg.TLS = &tls.Config{InsecureSkipVerify: true}
	case "verifyca", "":
		cfg.TLS = &tls.Config{InsecureSkipVerify: true, VerifyConnection: signedBy(roots)}
	case "verifyidentity", "verifyfull":
		host, _, _ := net.SplitHostPort(cfg.Addr)
		cfg.TLS = &tls.Config{RootCAs: roots, ServerName: host}
	default:
		return errBadSSLMode
	}
	return nil
}

// signedBy checks the server's certificate, but not the name in it.
func signedBy(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}
