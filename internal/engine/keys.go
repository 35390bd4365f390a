package engine

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/seats"
	"dispatchroom/store"
)

// mint makes and stores a handle's key, and returns its public half.
func (t *Tx) mint(room, handle string, first bool) (public string, err error) {
	sealer, err := t.Engine.loadSealer(first && !t.Engine.sealedBefore())
	if err != nil {
		return "", err
	}
	key := seats.NewKey()
	store.Keys.Put(t, store.Key{Handle: handle, Sealed: sealer.Seal(key, sealLabel(room, handle))})
	return publicOf(key), nil
}

// sealLabel ties a sealed key to its seat.
func sealLabel(room, handle string) string { return room + " " + handle }

func publicOf(key ed25519.PrivateKey) string {
	return record.Base64.EncodeToString(key[ed25519.SeedSize:])
}

// signingKey returns the private half of a handle's key.
func (t *Tx) signingKey(room, handle, public string) (ed25519.PrivateKey, error) {
	e := t.Engine
	e.mu.Lock()
	key := e.keys[public]
	e.mu.Unlock()
	if key != nil {
		return key, nil
	}
	key, err := t.Unseal(room, handle)
	if err != nil {
		return nil, err
	}
	if publicOf(key) != public {
		return nil, e.wrongSeal()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.keys) > 2*rules.MaxSeats {
		clear(e.keys)
	}
	e.keys[public] = key
	return key, nil
}

// Unseal returns the key that is stored for a handle.
func (t *Tx) Unseal(room, handle string) (ed25519.PrivateKey, error) {
	sealer, err := t.Engine.loadSealer(false)
	if err != nil {
		return nil, err
	}
	stored := cmp.Or(store.Keys.Get(t, handle), &store.Key{})
	key, err := sealer.Open(stored.Sealed, sealLabel(room, handle))
	if err != nil {
		return nil, t.Engine.wrongSeal()
	}
	return key, nil
}

// Reseal stores a handle's key under the present sealing key, which it makes if there is none.
func (t *Tx) Reseal(room, handle string, key ed25519.PrivateKey) error {
	sealer, err := t.Engine.loadSealer(true)
	if err == nil {
		store.Keys.Put(t, store.Key{Handle: handle, Sealed: sealer.Seal(key, sealLabel(room, handle))})
	}
	return err
}

// Opens reports whether the sealing key on disk opens a handle's present signing key.
func (t *Tx) Opens(handle string) bool {
	public := t.Charter().HostKey
	if seat := t.Seat(handle); seat != nil {
		public = seat.Key
	}
	key, err := t.Unseal(t.Charter().Room, handle)
	return err == nil && publicOf(key) == public
}

// HostKey returns the key with which the host signs.
func (t *Tx) HostKey() (ed25519.PrivateKey, error) {
	return t.signingKey(t.Charter().Room, rules.Host, t.Charter().HostKey)
}

// Sealer returns the sealing key, once it has proved to be this room's.
func (t *Tx) Sealer() (*seats.Sealer, error) {
	if _, err := t.HostKey(); err != nil {
		return nil, err
	}
	return t.Engine.loadSealer(false)
}

func (e *Engine) wrongSeal() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sealer = nil // so that putting the right file back needs no restart
	return fmt.Errorf("%w; put the key that the room was made with at %s, or run `dispatch restore --keys BACKUP`", seats.ErrWrongSeal, e.sealKey)
}

func (e *Engine) loadSealer(create bool) (sealer *seats.Sealer, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.sealer != nil {
		return e.sealer, nil
	}
	switch e.sealer, err = seats.LoadSealer(e.sealKey, create); {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("the sealing key %s is missing; put it back, or run `dispatch restore --keys BACKUP`", e.sealKey)
		if e.sealedBefore() {
			err = fmt.Errorf("%w; to do without it in new rooms, remove %s", err, e.sealMark())
		}
	case create && err == nil && e.usesHomeKey():
		_ = os.WriteFile(e.sealMark(), nil, 0o600) // it guards against a rare slip, and is not worth refusing a room for
	}
	return e.sealer, err
}

const sealKeyName = "seal.key"

func (e *Engine) usesHomeKey() bool { return e.sealKey == filepath.Join(e.Home(), sealKeyName) }

func (e *Engine) sealMark() string { return filepath.Join(e.Home(), "sealed") }

// sealedBefore reports whether the home folder's key is the one to use, and rooms have been sealed with it.
// If it is missing, a new room must then make no other: putting the old one back would lock that room for good.
func (e *Engine) sealedBefore() bool {
	_, err := os.Stat(e.sealMark())
	return err == nil && e.usesHomeKey()
}
