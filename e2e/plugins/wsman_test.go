//go:build plugins

package plugins

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// wsman stands in for Windows's remote management service. It gives the commands of winrm to sh, and the messages of psrp
// to the remoting server that PowerShell itself has.
type wsman struct {
	t   *testing.T
	env []string

	mu sync.Mutex
	// streams has each shell and each command, by its id.
	streams map[string]*stream
}

// A stream takes input, and gives its output as the content of answers to Receive.
type stream struct {
	input  io.WriteCloser
	output chan string
	// acks has one for each packet that PowerShell has taken in.
	acks chan struct{}
}

// An envelope is the part of a request that counts here.
type envelope struct {
	Action   string `xml:"Header>Action"`
	ID       string `xml:"Header>MessageID"`
	Resource string `xml:"Header>ResourceURI"`
	ShellID  string `xml:"Header>SelectorSet>Selector"`
	Creation string `xml:"Body>Shell>creationXml"`
	Line     struct {
		ID        string   `xml:"CommandId,attr"`
		Command   string   `xml:"Command"`
		Arguments []string `xml:"Arguments"`
	} `xml:"Body>CommandLine"`
	Sent struct {
		ID   string `xml:"CommandId,attr"`
		End  bool   `xml:"End,attr"`
		Data string `xml:",chardata"`
	} `xml:"Body>Send>Stream"`
	Wanted struct {
		ID string `xml:"CommandId,attr"`
	} `xml:"Body>Receive>DesiredStream"`
}

// noCommand is the id under which PowerShell talks of the shell itself.
const noCommand = "00000000-0000-0000-0000-000000000000"

func (s *wsman) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var e envelope
	if user, password, _ := r.BasicAuth(); user != "ann" || password != "secret" || xml.NewDecoder(r.Body).Decode(&e) != nil {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	e.Sent.Data = withSlashes(e.Sent.Data)
	for i, argument := range e.Line.Arguments {
		e.Line.Arguments[i] = withSlashes(argument)
	}
	var body string
	switch remoting := strings.Contains(e.Resource, "/powershell/"); path.Base(e.Action) {
	case "Create":
		id := rand.Text()
		if remoting {
			s.startRemoting(id)
			s.tell(id, noCommand, e.Creation)
		}
		body = fmt.Sprintf(`<x:ResourceCreated><a:ReferenceParameters><w:ResourceURI>%s</w:ResourceURI><w:SelectorSet><w:Selector Name="ShellId">%s</w:Selector>`+
			`</w:SelectorSet></a:ReferenceParameters></x:ResourceCreated><rsp:Shell><rsp:ShellId>%[2]s</rsp:ShellId></rsp:Shell>`, e.Resource, id)
	case "Command":
		if id := strings.ToLower(e.Line.ID); remoting {
			s.add(e.ShellID+id, nil)
			s.send(e.ShellID, id, "<Command PSGuid='"+id+"' />")
			s.tell(e.ShellID, id, e.Line.Arguments[0])
		} else {
			e.Line.ID = rand.Text()
			s.startCommand(e.ShellID+strings.ToLower(e.Line.ID), e.Line.Command+" "+strings.Join(e.Line.Arguments, " "))
		}
		body = "<rsp:CommandResponse><rsp:CommandId>" + e.Line.ID + "</rsp:CommandId></rsp:CommandResponse>"
	case "Send":
		if id := commandID(e.Sent.ID); remoting {
			s.tell(e.ShellID, id, e.Sent.Data)
		} else if _, _ = io.Copy(s.stream(e.ShellID+id).input, base64.NewDecoder(base64.StdEncoding, strings.NewReader(e.Sent.Data))); e.Sent.End {
			s.stream(e.ShellID + id).input.Close()
		}
	case "Receive":
		select {
		case output := <-s.stream(e.ShellID + commandID(e.Wanted.ID)).output:
			body = "<rsp:ReceiveResponse>" + output + "</rsp:ReceiveResponse>"
		case <-r.Context().Done():
		}
	case "Delete":
		if remoting {
			s.stream(e.ShellID + noCommand).input.Close()
		}
	}
	fmt.Fprintf(w, `<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing" `+
		`xmlns:x="http://schemas.xmlsoap.org/ws/2004/09/transfer" xmlns:w="http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd" `+
		`xmlns:rsp="http://schemas.microsoft.com/wbem/wsman/1/windows/shell">`+
		`<s:Header><a:RelatesTo>%s</a:RelatesTo></s:Header><s:Body>%s</s:Body></s:Envelope>`, e.ID, body)
}

var windowsPath = regexp.MustCompile(`(\\+[\w.-]+)*\\+ansible-tmp-[\w.-]+(\\+[\w.-]+)*`)

// withSlashes turns the backslashes of Ansible's temporary paths, which .NET on Linux takes for part of a name, in base64 text.
func withSlashes(encoded string) string {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !windowsPath.Match(data) {
		return encoded
	}
	return base64.StdEncoding.EncodeToString(windowsPath.ReplaceAllFunc(data, func(path []byte) []byte { return bytes.ReplaceAll(path, []byte(`\`), []byte("/")) }))
}

func commandID(given string) string {
	if given == "" {
		return noCommand
	}
	return strings.ToLower(given)
}

func (s *wsman) stream(id string) *stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.streams[id]
}

func (s *wsman) add(id string, input io.WriteCloser) *stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams[id] = &stream{input, make(chan string, 1024), make(chan struct{}, 1024)}
	return s.streams[id]
}

func (s *wsman) start(id, line string, stdout, stderr io.Writer) (*exec.Cmd, *stream) {
	cmd := exec.CommandContext(s.t.Context(), "sh", "-c", "exec "+line)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.t.TempDir(), s.env, stdout, stderr
	input, _ := cmd.StdinPipe() // it has not started
	if err := cmd.Start(); err != nil {
		s.t.Error(err)
	}
	return cmd, s.add(id, input)
}

func (s *wsman) startCommand(id, line string) {
	var stdout, stderr bytes.Buffer
	cmd, stream := s.start(id, line, &stdout, &stderr)
	go func() {
		_ = cmd.Wait()
		stream.output <- fmt.Sprintf(`<rsp:Stream Name="stdout">%s</rsp:Stream><rsp:Stream Name="stderr">%s</rsp:Stream>`+
			`<rsp:CommandState State="http://schemas.microsoft.com/wbem/wsman/1/windows/shell/CommandState/Done"><rsp:ExitCode>%d</rsp:ExitCode></rsp:CommandState>`,
			base64.StdEncoding.EncodeToString(stdout.Bytes()), base64.StdEncoding.EncodeToString(stderr.Bytes()), cmd.ProcessState.ExitCode())
	}()
}

func (s *wsman) tell(shell, command, data string) {
	s.send(shell, command, "<Data Stream='Default' PSGuid='"+command+"'>"+data+"</Data>")
}

// send waits until a packet has been taken in, since PowerShell would handle the next at the same time.
func (s *wsman) send(shell, command, packet string) {
	fmt.Fprintln(s.stream(shell+noCommand).input, packet)
	select {
	case <-s.stream(shell + command).acks:
	case <-time.After(2 * time.Minute):
		s.t.Errorf("PowerShell has not acknowledged %.80s", packet)
	}
}

func (s *wsman) startRemoting(shell string) {
	said, says := io.Pipe()
	cmd, _ := s.start(shell+noCommand, "pwsh -NoLogo -NoProfile -ServerMode", says, nil)
	go func() { says.CloseWithError(cmd.Wait()) }()
	go func() {
		lines := bufio.NewScanner(said)
		for lines.Buffer(nil, 1<<24); lines.Scan(); {
			var packet struct {
				XMLName xml.Name
				Command string `xml:"PSGuid,attr"`
				Data    string `xml:",chardata"`
			}
			if xml.Unmarshal(lines.Bytes(), &packet) == nil && packet.Data != "" {
				s.stream(shell + packet.Command).output <- `<rsp:Stream Name="stdout">` + packet.Data + "</rsp:Stream>"
			} else if strings.HasSuffix(packet.XMLName.Local, "Ack") {
				s.stream(shell + packet.Command).acks <- struct{}{}
			}
		}
	}()
}
