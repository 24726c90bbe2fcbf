package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"testing"

	"github.com/muster/muster/internal/lang/jinja"
)

// tls puts a proxy before the server, whose form for development has no TLS, that wants a certificate and an API key.
func (l *lab) tls(t *testing.T) {
	var plain http.Protocols
	plain.SetUnencryptedHTTP2(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: l.Temporal.Address()})
	proxy.Transport, proxy.ErrorLog = &http.Transport{Protocols: &plain}, log.New(io.Discard, "", 0)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer sesame" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	front.EnableHTTP2, front.TLS, front.Config.ErrorLog = true, &tls.Config{ClientAuth: tls.RequireAnyClientCert}, proxy.ErrorLog
	front.StartTLS()
	t.Cleanup(front.Close)

	p := l.project(t, map[string]string{"hosts": "one muster_zone=secure"})
	p.write(p.out+"/cert", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	p.write(p.out+"/key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: jinja.Must(x509.MarshalPKCS8PrivateKey(front.TLS.Certificates[0].PrivateKey))})))
	p.write(p.out+"/api", "sesame\r\n")
	secure := []string{
		"MUSTER_CLUSTER=" + front.Listener.Addr().String(), "MUSTER_CLUSTER_ZONE=secure", "MUSTER_CLUSTER_API_KEY_FILE=" + p.out + "/api",
		"MUSTER_CLUSTER_TLS_CA=" + p.out + "/cert", "MUSTER_CLUSTER_TLS_CERT=" + p.out + "/cert", "MUSTER_CLUSTER_TLS_KEY=" + p.out + "/key",
	}
	l.StartWorker(t, "secure", secure, "--zone", "secure")
	p.env = secure
	contains(t, p.muster(0, "adhoc", "one", "-m", "ping"), "pong")
	p.env = slices.Delete(slices.Clone(secure), 2, 3)
	contains(t, p.muster(1, "adhoc", "one", "-m", "ping"), "The Temporal server at", "401")
}
