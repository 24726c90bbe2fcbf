package service_test

import (
	"bufio"
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"math/big"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/service"
)

// server is muster serve on a lab's project.
type server struct {
	*lab
	cmd    *exec.Cmd
	client *http.Client
	url    string
	// operator and reader are the two tokens, as values of Authorization.
	operator, reader string
}

func (l *lab) serve(flags ...string) *server {
	l.Helper()
	s := &server{lab: l, client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	s.cmd = l.command("", append([]string{"serve", ".", "--listen", "127.0.0.1:0"}, flags...)...)
	out, err := s.cmd.StdoutPipe()
	l.check(err)
	l.check(s.cmd.Start())
	l.Cleanup(func() { _ = s.stop() })
	line, err := bufio.NewReader(out).ReadString('\n')
	l.check(err)
	s.url = strings.TrimSpace(strings.TrimPrefix(line, "Listening on "))
	for name, into := range map[string]*string{"api": &s.operator, "records": &s.reader} {
		token, err := os.ReadFile(filepath.Join(l.state, "muster", name+".token"))
		l.check(err)
		*into = "Bearer " + strings.TrimSpace(string(token))
	}
	return s
}

func (s *server) stop() error {
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	return s.cmd.Wait()
}

// open sends a request as the operator. The headers, as names and values, may say otherwise.
func (s *server) open(method, path string, body any, headers ...string) (int, io.Reader) {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), method, s.url+path, bytes.NewReader(asJSON(body)))
	s.check(err)
	request.Header.Set("Authorization", s.operator)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := s.client.Do(request)
	s.check(err)
	s.Cleanup(func() { response.Body.Close() })
	return response.StatusCode, response.Body
}

// do is open, with the whole answer, which it holds against the OpenAPI document.
func (s *server) do(method, path string, body any, headers ...string) (int, string) {
	s.Helper()
	status, reader := s.open(method, path, body, headers...)
	text, err := io.ReadAll(reader)
	s.check(err)
	if status >= 400 && strings.HasPrefix(path, "/v1/") {
		conform(s.T, "event.json", string(text))
	} else if strings.HasPrefix(path, "/v1/") {
		s.documented(method, path, status, string(text))
	}
	return status, string(text)
}

func (s *server) documented(method, path string, status int, answer string) {
	s.Helper()
	var document struct {
		Paths map[string]map[string]json.RawMessage
	}
	var operation struct {
		Responses map[string]*struct {
			Content map[string]struct {
				Schema struct {
					Ref string `json:"$ref"`
				}
			}
		}
	}
	text, err := fs.ReadFile(service.Schemas(), "openapi.json")
	s.check(err)
	s.check(json.Unmarshal(text, &document))
	for template, operations := range document.Paths {
		if regexp.MustCompile("^" + regexp.MustCompile(`{\w+}`).ReplaceAllString(template, "[^/]+") + `(\?|$)`).MatchString(path) {
			s.check(json.Unmarshal(operations[strings.ToLower(method)], &operation))
		}
	}
	response := operation.Responses[strconv.Itoa(status)]
	if response == nil {
		s.Fatalf("openapi.json does not have %s %s answer %d", method, path, status)
	}
	if schema := response.Content["application/json"].Schema.Ref; schema != "" {
		conform(s.T, schema, answer)
	}
}

func (s *server) get(path, authorization string) string {
	s.Helper()
	status, text := s.do("GET", path, "", "Authorization", authorization)
	equal(s.T, status, 200)
	return text
}

func (s *server) decode(into any, want int, method, path string, body any) {
	s.Helper()
	status, text := s.do(method, path, body)
	if status != want {
		s.Fatalf("%s %s: %d %s", method, path, status, text)
	}
	s.check(json.Unmarshal([]byte(text), into))
}

func (s *server) refuses(want int, code service.Code, method, path string, body any, headers ...string) {
	s.Helper()
	if status, text := s.do(method, path, body, headers...); status != want || !strings.Contains(text, `"code":"`+string(code)+`"`) {
		s.Errorf("%s %s %.80s %q: got %d %s, want %d %s", method, path, asJSON(body), headers, status, text, want, code)
	}
}

// review returns the review as it was sent, without the masking of service.Review.
func (s *server) review(request service.Request) (review map[string]any) {
	s.Helper()
	s.decode(&review, 201, "POST", "/v1/reviews", request)
	return review
}

func runOf(review map[string]any) string { return fmt.Sprintf("/v1/reviews/%s/run", review["id"]) }

type runState struct {
	RunID  string `json:"run_id"`
	Result *service.RunResult
}

func (s *server) execute(review map[string]any) (state runState) {
	s.Helper()
	s.decode(&state, 200, "POST", runOf(review), "")
	return state
}

// events reads a stream to its end, or to the first event of a type.
func (s *server) events(stream io.Reader, until service.EventType) (events []service.Event) {
	s.Helper()
	valid, id := validator(s.T, "event.json"), "0"
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		switch field, data, _ := strings.Cut(lines.Text(), ": "); field {
		case "id":
			id = data
		case "data":
			var e service.Event
			valid(data)
			s.check(json.Unmarshal([]byte(data), &e))
			equal(s.T, id, strconv.Itoa(e.Sequence))
			if events = append(events, e); e.Type == until {
				return events
			}
		}
	}
	return events
}

func (s *server) resultOf(stream io.Reader) string {
	s.Helper()
	events := s.events(stream, "")
	if len(events) == 0 || events[len(events)-1].Result == nil {
		s.Fatalf("no result ends %s", asJSON(events))
	}
	return brief(events[len(events)-1].Result)
}

var onA = service.Request{Playbook: "site.yml", Targets: []string{"a"}}

func TestServeRuns(t *testing.T) {
	t.Parallel()
	s := newLab(t, map[string]string{"site.yml": play(touchHost, gate)}).serve("--max-runs", "1")
	s.get("/v1/capabilities", s.operator)
	s.get("/v1/schemas/openapi.json", s.operator)
	review, next := s.review(onA), s.review(onA)
	s.refuses(404, service.NotFound, "GET", runOf(review), "")
	s.refuses(404, service.NotFound, "POST", "/v1/reviews/unknown/run", "")
	state := s.execute(review)
	equal(t, s.execute(review), state)
	s.refuses(429, service.Busy, "POST", runOf(next), "")

	events := runOf(review) + "/events?progress=detail"
	_, stream := s.open("GET", events, "")
	seen := s.events(stream, service.EventHost)
	_, stream = s.open("GET", events, "", "Last-Event-ID", strconv.Itoa(len(seen)))
	s.mark("open")
	seen = append(seen, s.events(stream, "")...)
	for i, e := range seen {
		equal(t, e.Sequence, i+1)
	}
	const succeeded = "succeeded/complete/0 a=successful"
	equal(t, brief(seen[len(seen)-1].Result), succeeded)
	status, _ := s.do("GET", events, "", "Last-Event-ID", strconv.Itoa(len(seen)))
	equal(t, status, 204)
	s.refuses(400, service.InvalidRequest, "GET", events, "", "Last-Event-ID", "x")
	equal(t, strings.Contains(s.get(runOf(review)+"/events", s.operator), `"type":"host"`), false)

	s.write("new", "")
	s.refuses(409, service.FilesChanged, "POST", runOf(next), "")

	// A server that never saw the review still knows its run.
	s.check(s.stop())
	s = s.serve()
	again := s.execute(review)
	equal(t, again.RunID+brief(again.Result), state.RunID+succeeded)
	_, stream = s.open("GET", events, "")
	equal(t, s.resultOf(stream), succeeded)
	equal(t, s.touches(), "a")
}

func TestServeCancelsAndStops(t *testing.T) {
	t.Parallel()
	s := newLab(t, map[string]string{"site.yml": play(gate)}).serve()
	for _, stop := range []func(review map[string]any){
		func(review map[string]any) { s.decode(&runState{}, 200, "POST", runOf(review)+"/cancel", "") },
		func(map[string]any) { s.check(s.stop()) },
	} {
		review := s.review(onA)
		s.execute(review)
		_, stream := s.open("GET", runOf(review)+"/events", "")
		s.awaitGate()
		stop(review)
		equal(t, s.resultOf(stream), "cancelled/execution/null a=indeterminate")
		s.check(os.Remove(s.marks + "/waiting"))
	}
}

func TestAClientThatDoesNotReadStopsNoRun(t *testing.T) {
	t.Parallel()
	// The events come to 20 MB, which no socket's buffers hold.
	tasks := slices.Repeat([]string{"{name: " + strings.Repeat("n", 1000) + ", debug: {}, when: false}"}, 90)
	tasks[0] = "{block: [" + gate + "], run_once: true}"
	s := newLab(t, map[string]string{"site.yml": play(tasks...), "hosts": "h[1:200]\n[all:vars]\nansible_connection=local\n"}).serve()
	review := s.review(service.Request{Playbook: "site.yml"})
	s.execute(review)
	s.open("GET", runOf(review)+"/events?progress=detail", "")
	s.mark("open")
	_, stream := s.open("GET", runOf(review)+"/events", "")
	all, err := io.ReadAll(stream)
	s.check(err)
	equal(t, bytes.Contains(all, []byte(`"successful":200`)), true)
}

func TestServeGuardsWhoAsks(t *testing.T) {
	t.Parallel()
	s := newLab(t, nil).serve()
	basic := func(bearer string) string {
		request := http.Request{Header: http.Header{}}
		request.SetBasicAuth("anyone", strings.TrimPrefix(bearer, "Bearer "))
		return request.Header.Get("Authorization")
	}
	for _, wrong := range []string{"", "Bearer ", s.operator + "x", s.operator[:len(s.operator)-1], s.reader, basic(s.operator)} {
		for _, route := range []string{"GET /v1/capabilities", "POST /v1/reviews", "POST /v1/reviews/x/run", "GET /v1/reviews/x/run/events", "GET /v1/x"} {
			method, path, _ := strings.Cut(route, " ")
			s.refuses(401, service.Unauthorized, method, path, "", "Authorization", wrong)
		}
	}
	for _, wrong := range []string{"", s.operator, basic(s.operator), basic("")} {
		s.refuses(401, service.Unauthorized, "GET", "/runs.json", "", "Authorization", wrong)
	}
	equal(t, s.get("/", basic(s.reader)), s.get("/", s.reader))
	for _, header := range [][]string{
		{"Host", "rebound.example"}, {"Host", "localhost.example"}, {"Origin", "http://site.example"}, {"Origin", "null"},
		{"Origin", "http://127.0.0.1:1"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
	} {
		s.refuses(403, service.Forbidden, "GET", "/v1/capabilities", "", header...)
		s.refuses(403, service.Forbidden, "GET", "/", "", append(header, "Authorization", s.reader)...)
	}
	status, _ := s.do("GET", "/v1/capabilities", "", "Host", "localhost:80", "Origin", "http://localhost:80", "Sec-Fetch-Site", "same-origin")
	equal(t, status, 200)
	s.refuses(404, service.NotFound, "GET", "/v1/schemas/..%2Fschemas.go", "")
}

func TestServeGuardsWhatIsAsked(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	l := newLab(t, map[string]string{
		"site.yml": play(touchHost), ".password": "a", "a,": "a", "inventory/hosts": "a",
		outside + "/site.yml": play(touchHost), outside + "/hosts": "a",
	})
	for link, target := range map[string]string{"out": outside, "inventory/more": outside + "/hosts", "in.yml": "site.yml"} {
		l.check(os.Symlink(target, filepath.Join(l.Dir, link)))
	}
	s := l.serve("-i", "inventory", "-i", "hosts")
	relative, err := filepath.Rel(l.Dir, outside)
	l.check(err)
	for _, fields := range []string{
		`"playbook": "` + outside + `/site.yml"`, `"playbook": "` + relative + `/site.yml"`, `"playbook": "out/site.yml"`,
		`"playbook": "ns.collection.playbook"`, `"inventory": ["out/hosts"]`, `"inventory": ["inventory"]`, `"inventory": ["a,"]`,
		`"inventory": ["hosts", "b,c"]`, `"inventory": [".password"]`, `"inventory": ["~"]`, `"inventory": [""]`,
		`"variables": {"ansible_user": "x"}`, `"secret_variables": {"ansible_ssh_common_args": "-v"}`, `"variables": {"inventory_hostname": "b"}`,
		`"variables": {"hostvars": {}}`, `"variables": {"v": [{"k": "\u007b{ 1 }}"}]}`, `"variables": {"v": {"{% x %}": 1}}`,
	} {
		s.refuses(403, service.Forbidden, "POST", "/v1/reviews", `{"playbook": "site.yml", `+fields+`}`)
	}
	s.refuses(400, service.InvalidRequest, "POST", "/v1/reviews", `{"playbook": "site.yml", "limit": "@hosts"}`)
	s.refuses(400, service.InvalidRequest, "POST", "/v1/reviews", `{"playbook": "site.yml", "target": ["a"]}`)
	s.refuses(413, service.RequestTooLarge, "POST", "/v1/reviews", strings.Repeat(" ", service.MaxRequestSize+1))
	s.refuses(422, service.UnknownTarget, "POST", "/v1/reviews", `{"playbook": "site.yml", "targets": ["z"]}`)

	review := s.review(service.Request{Playbook: "./in.yml"})
	l.check(os.Remove(l.Dir + "/in.yml"))
	l.check(os.Symlink(outside+"/site.yml", l.Dir+"/in.yml"))
	s.refuses(403, service.Forbidden, "POST", runOf(review), "")
	equal(t, s.touches(), "")
}

func TestServeOffersOnlyItsInventories(t *testing.T) {
	t.Parallel()
	s := newLab(t, map[string]string{"site.yml": play("ping:"), "stage/hosts": "a", "key": "sesame"}).serve("--inventory", "stage/")
	for _, inventory := range [][]string{{"key"}, {"stage", "key"}, {"."}} {
		s.refuses(403, service.Forbidden, "POST", "/v1/reviews", service.Request{Playbook: "site.yml", Inventory: inventory})
	}
	equal(t, fmt.Sprint(s.review(service.Request{Playbook: "site.yml", Inventory: []string{"./stage"}})["targets"]), "[a]")
	s.review(onA) // the settings still choose for a request that names none
}

func TestServeRunsAndQuotesNoOtherFile(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{
		"site.yml": play("ping:"), "password": "*sesame", "users.yml": "- sesame: x", ".old/site.yml": play("ping:"),
		"site.json": `[{"hosts": "a"}]`, "broken.yml": "- hosts: a\n tasks: x",
	})
	l.write("wipe.sh", "#!/bin/sh\ntouch "+l.marks+"/wiped")
	l.check(os.Symlink(".old/site.yml", l.Dir+"/link.yml"))
	l.check(syscall.Mkfifo(l.Dir+"/pipe.yml", 0o600))
	s := l.serve()
	for _, path := range []string{"wipe.sh", "password", "users.yml", "link.yml", "pipe.yml", "."} {
		s.refuses(403, service.Forbidden, "POST", "/v1/reviews", service.Request{Playbook: "site.yml", Inventory: []string{path}})
		s.refuses(403, service.Forbidden, "POST", "/v1/reviews", service.Request{Playbook: path})
	}
	equal(t, s.touches(), "")
	s.review(service.Request{Playbook: "site.json", Inventory: []string{"hosts"}})
	s.refuses(422, service.InvalidProject, "POST", "/v1/reviews", service.Request{Playbook: "broken.yml"})
}

func TestServeBoundsReviews(t *testing.T) {
	t.Parallel()
	l := newLab(t, map[string]string{"site.yml": play("ping:")})
	l.write("slow.sh", "#!/bin/sh\ntouch "+l.marks+"/$$\nwhile [ -d "+l.marks+" ] && [ ! -e "+l.marks+"/open ]; do sleep 0.02; done\n"+
		`echo '{"all": ["a"], "_meta": {"hostvars": {}}}'`)
	s := l.serve("--inventory", "slow.sh")
	first, statuses := s.review(onA), make(chan int, 4)
	for range cap(statuses) {
		go func() {
			status := 0
			defer func() { statuses <- status }()
			status, _ = s.open("POST", "/v1/reviews", service.Request{Playbook: "site.yml", Inventory: []string{"slow.sh"}})
		}()
	}
	l.await("four reviews", func() bool { scripts, _ := os.ReadDir(l.marks); return len(scripts) == cap(statuses) })
	s.refuses(429, service.Busy, "POST", "/v1/reviews", onA)
	l.mark("open")
	for range cap(statuses) {
		equal(t, <-statuses, 201)
	}
	for range 100 - cap(statuses) {
		status, _ := s.open("POST", "/v1/reviews", onA)
		equal(t, status, 201)
	}
	s.refuses(404, service.NotFound, "POST", runOf(first), "")
}

func TestServeWithTLS(t *testing.T) {
	t.Parallel()
	l := newLab(t, nil)
	public, private, err := ed25519.GenerateKey(nil)
	l.check(err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().AddDate(1, 0, 0), DNSNames: []string{"muster.example"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	l.check(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	l.check(err)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	l.write(l.marks+"/tls.pem", string(both))

	s, roots := l.serve("--tls-cert", l.marks+"/tls.pem", "--tls-key", l.marks+"/tls.pem"), x509.NewCertPool()
	roots.AppendCertsFromPEM(both)
	s.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	status, _ := s.do("GET", "/v1/capabilities", "", "Host", "muster.example", "Origin", "https://muster.example")
	equal(t, status, 200)
	s.refuses(403, service.Forbidden, "GET", "/v1/capabilities", "", "Host", "other.example")
}

func TestServeRefusesToStart(t *testing.T) {
	t.Parallel()
	l := newLab(t, nil)
	l.write(l.marks+"/shared", strings.Repeat("x", 40))
	l.check(os.Chmod(l.marks+"/shared", 0o640))
	l.check(os.WriteFile(l.marks+"/short", []byte("password\n"), 0o600))
	// The port is one that cannot be opened without the guard either, since this test holds it.
	held, err := net.Listen("tcp", "127.0.0.1:0")
	l.check(err)
	defer held.Close()
	_, port, _ := net.SplitHostPort(held.Addr().String())
	for flags, says := range map[string]string{
		"--listen 0.0.0.0:" + port:                "loopback",
		"--listen :" + port:                       "loopback",
		"--tls-key " + l.marks + "/short":         "certificate",
		"--api-token-file " + l.marks + "/shared": "0600",
		"--api-token-file " + l.marks + "/short":  "20 characters",
		"--records-token-file token":              "in the project",
		"--inventory absent":                      "not in the project",
		"--max-runs 0":                            "at least 1",
		"--api-token-file " + l.marks + "/one --records-token-file " + l.marks + "/one": "the same",
	} {
		out, err := l.command("", append([]string{"serve", ".", "--listen", held.Addr().String()}, strings.Fields(flags)...)...).CombinedOutput()
		if err == nil || !strings.Contains(string(out), says) {
			t.Errorf("%s: %v: %s", flags, err, out)
		}
	}
}
