package action

import (
	"context"
	"crypto/md5"
	"encoding/hex"

	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/host/native/files"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// assemble joins fragments that are on the controller, and then is a copy.
func assemble(ctx context.Context, t *Task) (*wire.Result, error) {
	if readLoosely(t, "remote_src"); flag(t, "remote_src", true) {
		return t.Remote.Call(ctx, &wire.Call{Module: "assemble", Args: t.Args})
	}
	own := &value.Dict{}
	for _, p := range param.Of[files.Fragments]().Params {
		if v, ok := t.Args.Delete(p.Name); ok {
			if v == nil && (p.Name == "ignore_hidden" || p.Name == "decrypt") {
				v = false
			}
			own.Set(p.Name, v)
		}
	}
	fragments, err := param.Decode[files.Fragments](own, param.Context{})
	if err != nil {
		return nil, err
	}
	dir, _, err := findSource(t, "files", fragments.Src)
	if err != nil {
		return nil, err
	}
	read := controller.ReadFile
	if fragments.Decrypt {
		read = func(path string) (string, error) {
			data, err := t.Files.Bytes(path)
			return string(data), err
		}
	}
	text, err := fragments.Join(controller, dir, read)
	if err != nil {
		return nil, payloadError(t, err)
	}
	result, err := deliver(ctx, t, wire.TextPayload(text))
	if err == nil {
		sum := md5.Sum([]byte(text))
		result.Values.Update(value.DictOf("src", dir, "md5sum", hex.EncodeToString(sum[:])))
		if diffs := value.Items(result.Values.At("diff")); len(diffs) > 0 {
			result.Values.Set("diff", diffs[0])
		}
	}
	return result, err
}

// attach offers a file that the task names as the call's next payload.
func (s *sources) attach(t *Task, call *wire.Call, name any) error {
	path, _, err := findSource(t, "files", value.Str(name))
	if err != nil {
		return err
	}
	payload, err := s.offer(t, path, flag(t, "decrypt", true))
	call.Payloads = append(call.Payloads, payload)
	return err
}

func (s *sources) unarchive(ctx context.Context, t *Task) (*wire.Result, error) {
	call := &wire.Call{Module: "unarchive", Args: t.Args}
	if src := t.Args.At("src"); src != nil && !flag(t, "remote_src", !flag(t, "copy", true)) {
		// With creates, an archive that is not here is no error until the host needs it.
		if err := s.attach(t, call, src); err != nil && t.Args.At("creates") == nil {
			return nil, err
		} else if err != nil {
			call.Payloads = nil
			t.Args.Set("_missing", err.Error())
		}
	}
	return t.Remote.Call(ctx, call)
}

func (s *sources) uri(ctx context.Context, t *Task) (*wire.Result, error) {
	call := &wire.Call{Module: "uri", Args: t.Args}
	switch src := t.Args.At("src"); {
	case flag(t, "remote_src", false):
	case value.Truth(src):
		if err := s.attach(t, call, src); err != nil {
			return nil, err
		}
	case t.Args.At("body_format") == "form-multipart" && t.Args.Dict("body") != nil:
		form := t.Args.Dict("body").Clone()
		for _, name := range form.Names() {
			if field := form.Dict(name).Clone(); value.Truth(field.At("filename")) && !value.Truth(field.At("content")) {
				field.Set("_payload", len(call.Payloads))
				form.Set(name, field)
				if err := s.attach(t, call, field.At("filename")); err != nil {
					return nil, err
				}
			}
		}
		t.Args.Set("body", form)
	}
	return t.Remote.Call(ctx, call)
}
