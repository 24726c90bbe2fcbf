// Package httpapi offers package service over HTTP, beside the pages of the run records.
//
// Whoever holds its API token can run the project's playbooks on the fleet, commonly as root. So it admits only what it
// knows to be safe: see access.go for who may ask, and confine.go for what.
package httpapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log"
	"maps"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/muster/muster/internal/base/pathexpand"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/server/watch"
	"github.com/muster/muster/service"
)

// lastWords is how long a stopping server waits for clients to take what it still has for them.
const lastWords = 5 * time.Second

// Options are what a server is given.
type Options struct {
	// Service has the project's folder, which requests are kept to.
	Service service.Service
	Store   *record.Store
	// Inventories are the only ones that a request may name. Without any, those are the ones in DefaultInventories,
	// which has the settings' absolute paths.
	Inventories, DefaultInventories []string
	// Pages serves whatever is not under /v1, to those who have the records token.
	Pages http.Handler
	// Watcher, if set, has the plans of schedules.
	Watcher *watch.Watcher
	// ApproverFiles has the token file of each who may apply a plan from its page, by name. They are made too.
	ApproverFiles map[string]string
	// Private lists other files that must not be in the project.
	Private []string
	// Address is host:port. Without CertFile and KeyFile it must be loopback.
	Address           string
	CertFile, KeyFile string
	// The token files are made if they do not exist.
	APITokenFile, RecordsTokenFile string
	MaxRuns                        int
	// Log takes what goes wrong with connections.
	Log *log.Logger
}

// Server is listening, and answers once it is told to serve.
type Server struct {
	// URL is where it listens.
	URL      string
	listener net.Listener
	http     *http.Server
	registry *registry
}

// Listen checks the options and opens the port. The end of ctx cancels the server's runs and stops it.
func Listen(ctx context.Context, o Options) (*Server, error) {
	address, err := net.ResolveTCPAddr("tcp", o.Address)
	if err != nil {
		return nil, fmt.Errorf("The address to listen on must be host:port: %w", err)
	}
	s := &Server{URL: "http://", http: newHTTPServer()}
	s.http.ErrorLog = o.Log
	var leaf *x509.Certificate
	if o.CertFile != "" || o.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("TLS needs a certificate and its key: %w", err)
		}
		s.URL, leaf, s.http.TLSConfig = "https://", certificate.Leaf, &tls.Config{Certificates: []tls.Certificate{certificate}}
	} else if !address.IP.IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address, so the tokens would cross the network. Give --tls-cert and --tls-key.", o.Address)
	}
	handler, err := s.handler(ctx, &o)
	if err != nil {
		return nil, err
	}
	if s.listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, err
	}
	s.URL += s.listener.Addr().String()
	s.http.Handler = sameSite(leaf, handler)
	return s, nil
}

// newHTTPServer has no timeout for writing, since a stream lasts as long as its run. Each write sets its own.
func newHTTPServer() *http.Server {
	return &http.Server{ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10}
}

func (s *Server) handler(ctx context.Context, o *Options) (http.Handler, error) {
	root, err := pathexpand.Existing(o.Service.Dir)
	if err != nil {
		return nil, fmt.Errorf("The project's folder cannot be used: %w", err)
	}
	o.Service.Dir = root
	for _, path := range o.Inventories {
		if err := project(root).admitPath(path); err != nil {
			return nil, err
		}
	}
	operators, readers, deciders, err := o.tokens()
	if err != nil {
		return nil, err
	}
	s.registry = &registry{service: &o.Service, store: o.Store, project: project(root), maxRuns: o.MaxRuns, ctx: ctx, runs: map[string]*execution{}}
	a := newAPI(s.registry)
	if a.inventories = o.Inventories; len(a.inventories) == 0 {
		a.inventories = project(root).relative(o.DefaultInventories)
	}
	if a.capabilities, err = o.Service.Capabilities(ctx); err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/v1/", forOperators(operators, a.handler()))
	plans, pages := &planPages{a, o.Watcher, deciders}, http.NewServeMux()
	pages.Handle("GET /plans/{plan}", route(plans.show))
	pages.Handle("POST /plans/{plan}/apply", route(plans.approve))
	pages.Handle("/", o.Pages)
	mux.Handle("/", forReaders(readers, deciders, pages))
	return mux, nil
}

func (o *Options) tokens() (operators, readers token, deciders approvers, err error) {
	files := map[token]string{}
	load := func(file string) token {
		t, failure := loadToken(file)
		if other := files[t]; failure == nil && other != "" {
			failure = fmt.Errorf("The tokens in %s and %s are the same. They are separate permissions, so give each its own.", other, file)
		}
		files[t], err = file, cmp.Or(err, failure)
		return t
	}
	operators, readers, deciders = load(o.APITokenFile), load(o.RecordsTokenFile), approvers{}
	for name, file := range o.ApproverFiles {
		deciders[name] = load(file)
	}
	for _, file := range slices.Concat(slices.Collect(maps.Values(files)), o.Private, []string{o.KeyFile}) {
		if err == nil && file != "" && project(o.Service.Dir).holds(file) {
			err = fmt.Errorf("%s is in the project, where a request could have it read. Keep it elsewhere.", file)
		}
	}
	return operators, readers, deciders, err
}

// Serve answers requests until the context that Listen was given ends. It then waits for the cancelled runs, and sends
// their results to the clients that follow them.
func (s *Server) Serve() error {
	requests, endRequests := context.WithCancel(context.Background())
	defer endRequests()
	s.http.BaseContext = func(net.Listener) context.Context { return requests }
	failed := make(chan error, 1)
	go func() {
		if s.http.TLSConfig != nil {
			failed <- s.http.ServeTLS(s.listener, "", "")
		} else {
			failed <- s.http.Serve(s.listener)
		}
	}()
	var err error
	select {
	case err = <-failed:
	case <-s.registry.ctx.Done():
	}
	s.registry.drain()
	endRequests()
	ctx, cancel := context.WithTimeout(context.Background(), lastWords)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // on clients that do not read
	}
	return err
}
