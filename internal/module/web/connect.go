package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/patient"
)

func (r *request) client() (*http.Client, error) {
	config, err := r.tlsConfig()
	if err != nil {
		return nil, err
	}
	jar, err := cookiejar.New(nil)
	return &http.Client{
		Transport:     &http.Transport{Proxy: r.proxy, DialContext: r.dial, TLSClientConfig: config, DisableKeepAlives: true, DisableCompression: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Jar:           jar,
	}, err
}

func (r *request) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if r.socket != "" {
		network, address = "unix", r.host.Abs(r.socket)
	}
	return patient.Dial(ctx, network, address, r.timeout)
}

// proxy reads the task's environment, where net/http would read the process's. As in Python, loopback is not exempt.
func (r *request) proxy(req *http.Request) (*url.URL, error) {
	variable := func(name string) string { return cmp.Or(r.host.Getenv(name), r.host.Getenv(strings.ToUpper(name))) }
	proxy := variable(req.URL.Scheme + "_proxy")
	if proxy == "" || !r.UseProxy || r.socket != "" {
		return nil, nil
	}
	for exempt := range strings.SplitSeq(strings.ToLower(variable("no_proxy")), ",") {
		exempt = "." + strings.TrimLeft(strings.TrimSpace(exempt), ".")
		covers := func(name string) bool { return strings.HasSuffix("."+strings.ToLower(name), exempt) }
		if exempt == ".*" || exempt != "." && (covers(req.URL.Hostname()) || covers(req.URL.Host)) {
			return nil, nil
		}
	}
	if !strings.Contains(proxy, "://") {
		proxy = "http://" + proxy
	}
	parsed, err := url.Parse(proxy)
	return parsed, errors.Unwrap(err)
}

func (r *request) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: !r.ValidateCerts}
	if r.ClientCert != "" {
		pair, err := tls.LoadX509KeyPair(r.host.Abs(r.ClientCert), r.host.Abs(cmp.Or(r.ClientKey, r.ClientCert)))
		if err != nil {
			return nil, fmt.Errorf("client_cert: %w", err)
		}
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	for name := range strings.FieldsFuncSeq(strings.Join(r.Ciphers, ":"), func(c rune) bool { return c == ':' }) {
		suites := append(tls.CipherSuites(), tls.InsecureCipherSuites()...)
		i := slices.IndexFunc(suites, func(s *tls.CipherSuite) bool { return s.Name == name || opensslName(s.Name) == name })
		if i < 0 {
			return nil, fmt.Errorf("ciphers: %s is not the name of one cipher suite that muster has", name)
		}
		config.CipherSuites = append(config.CipherSuites, suites[i].ID)
	}
	return config, nil
}

func opensslName(standard string) string {
	return strings.NewReplacer("TLS_RSA_WITH_", "", "TLS_", "", "WITH_", "", "AES_", "AES", "CBC_", "", "POLY1305_SHA256", "POLY1305", "_", "-").Replace(standard)
}

// trust loads the authorities. That takes many times as long as a plain request, so it waits for the first over TLS.
func (r *request) trust(config *tls.Config) error {
	if config.RootCAs != nil {
		return nil
	}
	config.RootCAs = x509.NewCertPool()
	for _, path := range r.authorities() {
		pem, err := os.ReadFile(path)
		if !config.RootCAs.AppendCertsFromPEM(pem) && r.caPath != "" {
			return cmp.Or(err, fmt.Errorf("%s holds no certificate", path))
		}
	}
	return nil
}

// authorities lists the files of trusted certificates. They are read anew for each request, unlike Go's system pool,
// because an earlier task may have installed one.
func (r *request) authorities() []string {
	switch {
	case r.caPath != "":
		return []string{r.host.Abs(r.caPath)}
	case !r.ValidateCerts:
		return nil
	}
	var files []string
	if dir := r.host.Getenv("SSL_CERT_DIR"); dir != "" {
		files, _ = filepath.Glob(filepath.Join(r.host.Abs(dir), "*")) // a bad pattern names no certificates
	}
	bundles := []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}
	if i := slices.IndexFunc(bundles, r.host.Exists); i >= 0 {
		files = append(files, bundles[i])
	}
	return append(files, r.host.Abs(r.host.Getenv("SSL_CERT_FILE")))
}
