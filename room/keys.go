package room

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
)

// mint makes and stores a handle's key, and returns its public half.
func (t *tx) mint(room, handle string, first bool) (public string, err error) {
	sealer, err := t.room.loadSealer(first && !t.room.sealedBefore())
	if err != nil {
		return "", err
	}
	key := seats.NewKey()
	t.raw.PutAside(asideKey, handle, sealer.Seal(key, sealLabel(room, handle)), 0)
	return publicOf(key), nil
}

// sealLabel ties a sealed key to its seat.
func sealLabel(room, handle string) string { return room + " " + handle }

func publicOf(key ed25519.PrivateKey) string {
	return record.Base64.EncodeToString(key[ed25519.SeedSize:])
}

// signingKey returns the private half of a handle's key.
func (t *tx) signingKey(room, handle, public string) (ed25519.PrivateKey, error) {
	r := t.room
	r.mu.Lock()
	key := r.keys[public]
	r.mu.Unlock()
	if key != nil {
		return key, nil
	}
	sealer, err := r.loadSealer(false)
	if err != nil {
		return nil, err
	}
	key, err = sealer.Open(t.raw.Aside(asideKey, handle, 0), sealLabel(room, handle))
	if err != nil || publicOf(key) != public {
		return nil, r.wrongSeal()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.keys) > 2*rules.MaxSeats {
		clear(r.keys)
	}
	r.keys[public] = key
	return key, nil
}

func (r *Room) wrongSeal() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sealer = nil // so that putting the right file back needs no restart
	return fmt.Errorf("%w; put the key that the room was made with at %s, or run `dispatch restore --keys BACKUP`", seats.ErrWrongSeal, r.sealKey)
}

func (r *Room) loadSealer(create bool) (sealer *seats.Sealer, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sealer != nil {
		return r.sealer, nil
	}
	switch r.sealer, err = seats.LoadSealer(r.sealKey, create); {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("the sealing key %s is missing; put it back, or run `dispatch restore --keys BACKUP`", r.sealKey)
		if r.sealedBefore() {
			err = fmt.Errorf("%w; to do without it in new rooms, remove %s", err, r.sealMark())
		}
	case create && err == nil && r.usesHomeKey():
		_ = os.WriteFile(r.sealMark(), nil, 0o600) // it guards against a rare slip, and is not worth refusing a room for
	}
	return r.sealer, err
}

const sealKeyName = "seal.key"

func (r *Room) usesHomeKey() bool { return r.sealKey == filepath.Join(r.home, sealKeyName) }

func (r *Room) sealMark() string { return filepath.Join(r.home, "sealed") }

// sealedBefore reports whether the home folder's key is the one to use, and rooms have been sealed with it.
// If it is missing, a new room must then make no other: putting the old one back would lock that room for good.
func (r *Room) sealedBefore() bool {
	_, err := os.Stat(r.sealMark())
	return err == nil && r.usesHomeKey()
}
