//go:build !linux

package presence

import "errors"

func claim(Claim) ([]Other, error) {
	return nil, errors.New("only Linux has the sockets that this needs")
}
