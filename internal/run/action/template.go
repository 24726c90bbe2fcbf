package action

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/native/files"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/wire"
)

// rendering holds the parameters of template that the controller uses up.
type rendering struct {
	VariableStart  string `arg:"variable_start_string" default:"{{" doc:"What opens an expression."`
	VariableEnd    string `arg:"variable_end_string" default:"}}" doc:"What closes an expression."`
	BlockStart     string `arg:"block_start_string" default:"{%" doc:"What opens a statement."`
	BlockEnd       string `arg:"block_end_string" default:"%}" doc:"What closes a statement."`
	CommentStart   string `arg:"comment_start_string" default:"{#" doc:"What opens a comment."`
	CommentEnd     string `arg:"comment_end_string" default:"#}" doc:"What closes a comment."`
	TrimBlocks     bool   `arg:"trim_blocks" default:"true" doc:"Drop the newline after a statement."`
	LstripBlocks   bool   `arg:"lstrip_blocks" default:"false" doc:"Drop the indentation before a statement."`
	Newline        string `arg:"newline_sequence" default:"\\n" doc:"What ends a line: \\n, \\r or \\r\\n."`
	OutputEncoding string `arg:"output_encoding" default:"utf-8" doc:"The encoding of the file that is written."`
	// Ansible lets these of copy's parameters pass without effect, and roles have come to carry them.
	Decrypt     any `arg:"decrypt" doc:"Has no effect: a template that is a vault is always decrypted."`
	LocalFollow any `arg:"local_follow" doc:"Has no effect."`
	RemoteSrc   any `arg:"remote_src" doc:"Has no effect: a template is always on the controller."`
}

type templateArgs struct {
	Src string `arg:"src,required" doc:"The template, on the controller."`
	files.Destination
	rendering
}

func renderTemplate(ctx context.Context, t *Task) (*wire.Result, error) {
	if t.Args.At("src") == nil || t.Args.At("dest") == nil {
		return nil, payloadError(t, errors.New("src and dest are required"))
	}
	for name, v := range t.Args.All() {
		if v == nil && strings.HasSuffix(name, "_string") {
			return nil, payloadError(t, fmt.Errorf("%s must be text, not null", name))
		}
	}
	readLoosely(t, "trim_blocks", "lstrip_blocks", "follow")
	args, err := param.Decode[templateArgs](t.Args, param.Context{Module: "template"})
	if err != nil {
		return nil, err
	}
	newline := strings.NewReplacer(`\n`, "\n", `\r`, "\r").Replace(args.Newline)
	if newline != "\n" && newline != "\r" && newline != "\r\n" {
		return nil, payloadError(t, errors.New(`newline_sequence needs to be one of: \n, \r or \r\n`))
	}
	path, info, err := findSource(t, "templates", args.Src)
	if err != nil {
		return nil, err
	}
	text, err := t.Templar.File(path, template.FileOptions{
		VariableStart: args.VariableStart, VariableEnd: args.VariableEnd, BlockStart: args.BlockStart, BlockEnd: args.BlockEnd,
		CommentStart: args.CommentStart, CommentEnd: args.CommentEnd, KeepBlockNewline: !args.TrimBlocks,
		LstripBlocks: args.LstripBlocks, Newline: newline, Name: args.Src, Dest: args.Dest,
	})
	if err != nil {
		return nil, err
	}
	if text, err = encode(text, args.OutputEncoding); err != nil {
		return nil, payloadError(t, fmt.Errorf("the result cannot be written as %s: %w", args.OutputEncoding, err))
	}
	for _, p := range param.Of[rendering]().Params {
		t.Args.Delete(p.Name)
	}
	t.Args.Set("src", path)
	preserveMode(t, info)
	result, err := deliver(ctx, t, wire.TextPayload(text))
	if err == nil {
		for _, diff := range value.Items(result.Values.At("diff")) {
			if diff, ok := diff.(*value.Dict); ok && diff.Dict("after") == nil {
				diff.Set("after_header", path)
			}
		}
	}
	return result, err
}

// encode writes the bytes of a source that are not UTF-8 as they are, where the encoding is like ASCII.
func encode(text, encoding string) (encoded string, err error) {
	if encoding == "utf-8" || encoding == "" {
		return text, nil
	}
	err = jinja.Try(func() { encoded = encodeAround(text, encoding) })
	return encoded, err
}

func encodeAround(text, encoding string) string {
	const sample = "ascii"
	mark, likeASCII := strings.CutSuffix(jinja.Encode(sample, encoding, "strict"), sample)
	if !likeASCII || utf8.ValidString(text) {
		return jinja.Encode(text, encoding, "strict")
	}
	piece := func(s string) string { return strings.TrimPrefix(jinja.Encode(s, encoding, "strict"), mark) }
	encoded, start := []byte(mark), 0
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			encoded, start = append(append(encoded, piece(text[start:i])...), text[i]), i+1
		}
	}
	return string(encoded) + piece(text[start:])
}
