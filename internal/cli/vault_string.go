package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/muster/muster/internal/run/exit"
)

type namedText struct{ name, text string }

func (t *vaultTool) encryptStrings(ctx context.Context, args []string) error {
	fromStdin := slices.Contains(args, standardStream) || t.stdinName != "" || len(args) == 0 && !t.prompt
	if fromStdin && t.prompt {
		return exit.Optionsf("The --prompt option is not supported if also reading input from stdin")
	}
	secret, err := t.newSecret(ctx)
	if err != nil {
		return err
	}
	texts, err := t.typedTexts(ctx, fromStdin)
	if err != nil {
		return err
	}
	for i, text := range slices.DeleteFunc(args, func(arg string) bool { return arg == standardStream }) {
		if texts = append(texts, namedText{text: text}); i < len(t.names) {
			texts[len(texts)-1].name = t.names[i]
		}
	}
	var out strings.Builder
	for _, named := range texts {
		if named.text == "" {
			return exit.Optionsf("The plaintext provided was empty, not encrypting")
		}
		ciphertext, err := t.seal([]byte(named.text), secret)
		if err != nil {
			return err
		}
		if named.name != "" {
			out.WriteString(named.name + ": ")
		}
		out.WriteString("!vault |\n")
		for line := range strings.Lines(string(ciphertext)) {
			out.WriteString("          " + line)
		}
	}
	t.tellTerminal("Encryption successful")
	return t.write(cmp.Or(t.output, standardStream), []byte(out.String()))
}

// typedTexts returns the text to encrypt that comes from standard input or from a prompt, if any does.
func (t *vaultTool) typedTexts(ctx context.Context, fromStdin bool) (texts []namedText, err error) {
	if fromStdin {
		data, err := t.read(standardStream)
		return []namedText{{t.stdinName, string(data)}}, err
	}
	if !t.prompt {
		return nil, nil
	}
	var typed namedText
	if len(t.names) > 0 {
		typed.name, t.names = t.names[0], t.names[1:]
	} else if typed.name, err = t.Ask(ctx, "Variable name (enter for no name): ", true); err != nil {
		return nil, err
	}
	question := "String to encrypt (hidden): "
	if t.showInput {
		question = "String to encrypt: "
	}
	typed.text, err = t.Ask(ctx, question, t.showInput)
	return []namedText{typed}, err
}
