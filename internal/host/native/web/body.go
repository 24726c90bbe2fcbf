package web

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/textproto"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// encode returns the request's body, if it has one, and the content type that goes with it.
func (u uri) encode(task *module.Task) (body *wire.Payload, contentType string, err error) {
	const form = "application/x-www-form-urlencoded"
	contentType = map[string]string{"json": "application/json", "form-urlencoded": form}[u.BodyFormat]
	text, isText := u.Body.(string)
	switch {
	case u.Src != "" && len(task.Payloads()) > 0:
		return &task.Payloads()[0], cmp.Or(contentType, form), nil
	case u.Src != "":
		inode, _ := task.Host.Stat(u.Src)
		if !inode.IsRegular() {
			return nil, "", fail.Errorf("Unable to open source file %s", u.Src)
		}
		return new(inspect.Payload(task.Host, u.Src, inode.Size)), cmp.Or(contentType, form), nil
	case u.BodyFormat == "form-multipart":
		text, contentType, err = multipartForm(task, u.Body)
	case u.Body == nil && u.BodyFormat != "json":
		return nil, contentType, nil
	case isText:
	case u.BodyFormat == "json":
		text = value.JSON(u.Body, value.JSONStyle{})
	case u.BodyFormat == "form-urlencoded":
		text, err = encodedForm(u.Body)
	default:
		raw, ok := u.Body.(value.Bytes)
		if text = string(raw); !ok {
			err = fail.Errorf("A body of type %s needs a body_format other than raw.", value.TypeName(u.Body))
		}
	}
	return new(wire.TextPayload(text)), cmp.Or(contentType, form), err
}

// encodedForm takes a mapping or a list of pairs. A list as a value repeats its name.
func encodedForm(body any) (string, error) {
	pairs := value.Items(body)
	if d, ok := body.(*value.Dict); ok {
		pairs = nil
		for name, v := range d.All() {
			pairs = append(pairs, value.Tuple{name, v})
		}
	}
	var fields []string
	for _, item := range pairs {
		pair := value.Items(item)
		if len(pair) != 2 {
			return "", fail.Errorf("failed to parse body as form_urlencoded: %s is not a name and a value", value.Repr(item))
		}
		for _, text := range value.Strings(pair[1]) {
			fields = append(fields, url.QueryEscape(value.Str(pair[0]))+"="+url.QueryEscape(text))
		}
	}
	return strings.Join(fields, "&"), nil
}

func multipartForm(task *module.Task, body any) (text, contentType string, err error) {
	fields, ok := body.(*value.Dict)
	if !ok {
		return "", "", fail.Errorf("body must be mapping, cannot be type %s", value.TypeName(body))
	}
	var out strings.Builder
	w := multipart.NewWriter(&out)
	for _, name := range slices.Sorted(slices.Values(fields.Names())) {
		header, content, err := formPart(task, name, fields.At(name))
		if err != nil {
			return "", "", fail.Errorf("failed to parse body as form-multipart: %w", err)
		}
		part, _ := w.CreatePart(header) // writing to memory cannot fail
		_, _ = io.WriteString(part, content)
	}
	err = w.Close()
	return out.String(), w.FormDataContentType(), err
}

// formPart reads one field: text, or a mapping with content or a filename. A file from the controller has the index
// of its payload under _payload.
func formPart(task *module.Task, name string, field any) (header textproto.MIMEHeader, content string, err error) {
	header = textproto.MIMEHeader{"Content-Type": {"text/plain"}, "Content-Disposition": {fmt.Sprintf("form-data; name=%q", name)}}
	if text, ok := field.(string); ok {
		return header, text, nil
	}
	d, _ := field.(*value.Dict)
	get := func(key string) string { return strings.Join(value.Strings(d.At(key)), "") }
	filename := get("filename")
	if filename == "" && get("content") == "" {
		return nil, "", fmt.Errorf("%s must be text, or a mapping with filename or content", name)
	}
	header.Set("Content-Type", cmp.Or(get("mime_type"), strings.Split(mime.TypeByExtension(filepath.Ext(filename)), ";")[0], "application/octet-stream"))
	if filename != "" {
		header.Set("Content-Disposition", multipart.FileContentDisposition(name, filepath.Base(filename)))
	}
	if get("content") != "" {
		return header, get("content"), nil
	}
	if i, ok := d.At("_payload").(int64); ok {
		content, err = task.Payloads()[i].Text()
	} else {
		content, err = task.Host.ReadFile(filename)
	}
	switch encoding := cmp.Or(get("multipart_encoding"), "base64"); encoding {
	case "base64":
		header.Set("Content-Transfer-Encoding", encoding)
		var wrapped []byte
		for line := range slices.Chunk([]byte(content), 57) {
			wrapped = append(base64.StdEncoding.AppendEncode(wrapped, line), "\r\n"...)
		}
		return header, string(wrapped), err
	case "7or8bit":
		return header, content, err
	default:
		return nil, "", fmt.Errorf("multipart_encoding must be base64 or 7or8bit, not %s", encoding)
	}
}
