package helper

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// ssh gets a password by running a link, in a private folder, to a helper. The password waits in a named pipe beside
// the link, so it is in no argument, variable or file, and can be taken only once.
const (
	// AskpassName is the name of the link.
	AskpassName = "muster-askpass"
	// AskpassSecret is the name of the pipe.
	AskpassSecret = "secret"
	// AskpassPrompt is the name of a file with the text that a question must hold to be answered.
	AskpassPrompt = "prompt"
)

func askpass(args []string, out io.Writer) error {
	dir := filepath.Dir(args[0])
	prompt, err := os.ReadFile(filepath.Join(dir, AskpassPrompt))
	if err != nil {
		return err
	}
	question := strings.Join(args[1:], " ")
	if !strings.Contains(question, string(prompt)) {
		return errors.New("ssh asked for something other than the password: " + question)
	}
	fd, err := syscall.Open(filepath.Join(dir, AskpassSecret), syscall.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	secret := make([]byte, 4096)
	n, _ := syscall.Read(fd, secret) // an empty pipe is the only way for this to fail
	if n <= 0 {
		return errors.New("the password was refused, and is not tried twice")
	}
	_, err = out.Write(secret[:n])
	return err
}
