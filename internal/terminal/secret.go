package terminal

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/term"
)

// AskPassphrase reads a passphrase without echo. For a new one, twice guards against a slip. If ctx ends, the terminal is left as it was.
func AskPassphrase(ctx context.Context, in *os.File, out io.Writer, twice bool) (string, error) {
	first, err := askSecret(ctx, in, out, "Passphrase: ")
	if err != nil || !twice || first == "" {
		return first, err
	}
	second, err := askSecret(ctx, in, out, "Again: ")
	if err == nil && first != second {
		err = errors.New("the two passphrases differ, so nothing was written; run it again")
	}
	return first, err
}

func askSecret(ctx context.Context, in *os.File, out io.Writer, prompt string) (string, error) {
	fd := int(in.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	_, _ = io.WriteString(out, prompt)
	defer func() { _, _ = io.WriteString(out, "\n") }()
	var secret []byte
	read := make(chan error, 1)
	go func() {
		var err error
		secret, err = term.ReadPassword(fd)
		read <- err
	}()
	select {
	case err := <-read:
		return string(secret), err
	case <-ctx.Done():
		return "", errors.Join(errors.New("it was interrupted, and nothing was written"), term.Restore(fd, state))
	}
}
