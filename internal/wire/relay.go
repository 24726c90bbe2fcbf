package wire

// Calls and results travel between the workers of a cluster as they do to a helper, but in messages of that cluster's.

// EncodeCalls returns calls as bytes, with their small payloads.
func EncodeCalls(calls []*Call) ([]byte, error) {
	e := newMessage(kindCalls)
	e.calls(calls)
	message, err := e.seal()
	return message[messageHeader:], err
}

// DecodeCalls is the inverse of [EncodeCalls]. The caller must replace each Download and Live that is set, and give an
// Open to each payload that has none.
func DecodeCalls(data []byte) (calls []*Call, err error) {
	d := &decoder{buf: data}
	d.each(func() { calls = append(calls, d.call(nil)) })
	return calls, d.finish()
}

// EncodeResult returns a result as bytes.
func EncodeResult(r *Result) []byte { return resultMessage(r)[messageHeader:] }

// DecodeResult is the inverse of [EncodeResult].
func DecodeResult(data []byte) (*Result, error) {
	d := &decoder{buf: data}
	result := d.result()
	return result, d.finish()
}
