package httpclient

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// trust is the authorities of a client. Unlike Go's system pool it is read anew, since a task may have installed one.
type trust struct {
	roots *x509.CertPool
	// unread are the files and folders that are read only if roots do not suffice, since they mostly repeat them.
	unread []string
}

func (c *Client) loadTrust() (*trust, error) {
	t := &trust{roots: x509.NewCertPool()}
	if c.CAPath != "" {
		if _, err := os.Stat(c.CAPath); err != nil {
			return nil, err
		} else if !t.add(c.CAPath) {
			return nil, fmt.Errorf("%s holds no certificate", c.CAPath)
		}
		return t, nil
	}
	_ = slices.ContainsFunc([]string{c.getenv("SSL_CERT_FILE"),
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}, t.add)
	t.unread = append(filepath.SplitList(c.getenv("SSL_CERT_DIR")), "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/pki/tls/certs",
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/usr/share/ca-certificates/cacert.org", "/etc/ansible")
	return t, nil
}

// add trusts the certificates in a file or a folder, and reports whether there were any. In a folder they are the files
// named as certificates or, as OpenSSL has them, by a hash and a number.
func (t *trust) add(path string) (found bool) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return t.addFile(path)
	}
	for _, entry := range entries {
		extension, file := filepath.Ext(entry.Name()), filepath.Join(path, entry.Name())
		if slices.Contains([]string{".pem", ".crt", ".cer", "."}, strings.TrimRight(extension, "0123456789")) {
			info, err := os.Stat(file)
			found = err == nil && info.Mode().IsRegular() && t.addFile(file) || found
		}
	}
	return found
}

func (t *trust) addFile(path string) bool {
	data, _ := os.ReadFile(path) // what cannot be read has none
	if binary, err := x509.ParseCertificate(data); err == nil {
		t.roots.AddCert(binary)
		return true
	}
	return t.roots.AppendCertsFromPEM(data)
}

func (t *trust) verify(sent []*x509.Certificate, host string) error {
	options := x509.VerifyOptions{Roots: t.roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range sent[1:] {
		options.Intermediates.AddCert(certificate)
	}
	chains, err := sent[0].Verify(options)
	for ; err != nil && len(t.unread) > 0; t.unread = t.unread[1:] {
		if t.add(t.unread[0]) {
			chains, err = sent[0].Verify(options)
		}
	}
	if err == nil {
		err = verifyName(chains, host)
	}
	if err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: sent, Err: err}
	}
	return nil
}

// verifyName takes the common name for the host's where a certificate lists no DNS names, as OpenSSL does.
func verifyName(chains [][]*x509.Certificate, host string) error {
	leaf := chains[0][0]
	if len(leaf.DNSNames) > 0 || net.ParseIP(host) != nil {
		return leaf.VerifyHostname(host)
	}
	if err := (&x509.Certificate{DNSNames: []string{leaf.Subject.CommonName}}).VerifyHostname(host); err != nil {
		return err
	}
	// Go has held only the listed names against the authorities' constraints.
	covers := func(domain string) bool {
		return strings.HasSuffix("."+strings.TrimSuffix(host, "."), "."+strings.TrimPrefix(strings.ToLower(domain), ".")) || domain == ""
	}
	forbids := func(ca *x509.Certificate) bool {
		return slices.ContainsFunc(ca.ExcludedDNSDomains, covers) || len(ca.PermittedDNSDomains) > 0 && !slices.ContainsFunc(ca.PermittedDNSDomains, covers)
	}
	if !slices.ContainsFunc(chains, func(chain []*x509.Certificate) bool { return !slices.ContainsFunc(chain[1:], forbids) }) {
		return errors.New("the certificate's authority may not sign for " + host)
	}
	return nil
}
