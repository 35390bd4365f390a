package backup

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"filippo.io/age"

	"dispatchroom/room/rules"
)

// A backupFile is written under another name until it is whole.
type backupFile struct {
	*bufio.Writer
	path   string
	file   *os.File
	layers []io.Closer
}

func createBackup(path, passphrase string) (*backupFile, error) {
	recipient, err := age.NewScryptRecipient(passphrase)
	if err != nil {
		return nil, errNoPassphrase
	}
	recipient.SetWorkFactor(ScryptWork)
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".part-*")
	if err != nil {
		return nil, unwritten(path, errors.Unwrap(err))
	}
	f := &backupFile{path: path, file: file}
	sealed, err := age.Encrypt(file, recipient)
	runtime.GC() // or the collector would let the heap grow to twice what scrypt took
	if err != nil {
		f.discard()
		return nil, unwritten(path, err)
	}
	packed, _ := gzip.NewWriterLevel(sealed, gzip.BestSpeed) // the level is valid
	f.Writer, f.layers = bufio.NewWriterSize(packed, 64<<10), []io.Closer{packed, sealed}
	return f, nil
}

var errNoPassphrase = rules.Refuse(rules.Invalid, "A backup holds the room's keys, so it has a passphrase.").Then("Give one.")

// place puts the file on disk under its name.
func (f *backupFile) place() error {
	err := f.Flush()
	for _, layer := range f.layers {
		err = cmp.Or(err, layer.Close())
	}
	if err := cmp.Or(err, f.file.Sync(), f.file.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.file.Name(), f.path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(f.path))
	if err != nil {
		return err
	}
	_ = folder.Sync() // Windows cannot sync a folder, and has no need to
	return folder.Close()
}

func (f *backupFile) discard() {
	_ = f.file.Close() // after place, there is nothing to close or remove
	_ = os.Remove(f.file.Name())
}

func decryptBackup(file io.Reader, passphrase string) (io.Reader, error) {
	identity, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return nil, errNoPassphrase
	}
	identity.SetMaxWorkFactor(ScryptWork + 1) // the file says how much memory opening it takes
	packed, err := age.Decrypt(file, identity)
	runtime.GC() // as in createBackup
	if errors.Is(err, age.ErrIncorrectIdentity) {
		return nil, rules.Refuse(rules.Forbidden, "That passphrase does not open the backup.").Then("Give the one that it was made with.")
	}
	if err != nil {
		return nil, rules.Refuse(rules.Invalid, "That file is no backup, or its start is damaged.").
			Then("Give one that `dispatch backup` wrote. An export holds no keys, so it can only be verified.")
	}
	plain, err := gzip.NewReader(packed)
	if err != nil {
		return nil, damagedBackup(err)
	}
	return plain, nil
}

func unwritten(path string, err error) error {
	return rules.Refuse(rules.Unavailable, "The backup %s cannot be written: %v.", path, err).Then("Name a file in a folder that you can write to, on a disk with free space.")
}

// ScryptWork is age's own default, about a second and 256 MiB.
var ScryptWork = 18
