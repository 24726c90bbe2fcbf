//go:build !linux

package runlock

import "errors"

func claim(Claim) ([]Other, error) {
	return nil, errors.New("only Linux has the sockets that this needs")
}
