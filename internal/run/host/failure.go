package host

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A failure is the kind of error with which a host has ended.
type failure int

const (
	ordinary    failure = iota // or none
	rateLimited                // waiting will help
	notSetUp                   // only the person can help
)

// failureOf sorts the HTTP status of a model's refusal.
func failureOf(status int) failure {
	const overloaded = 529 // Anthropic's
	switch status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable, overloaded:
		return rateLimited
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusNotFound:
		return notSetUp
	}
	return ordinary
}

var statusPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(?:status|code)[\\":= ]+([45]\d\d)\b`) })

var failureWords = []struct {
	failure failure
	phrases []string
}{
	{rateLimited, []string{"rate limit", "rate_limit", "usage limit", "resource_exhausted", "quotaerror", "too many requests", "overloaded", "at capacity", "high demand"}},
	{notSetUp, []string{"api key", "api_key", "autherror", "sign in again", "not logged in", "missing environment variable", "modelnotfound", "model not found", "billing"}},
}

// failureIn sorts an error that a host gives only as a message. It must never see other text,
// since an agent may well read or write these words.
func failureIn(message string) failure {
	if m := statusPattern().FindStringSubmatch(message); m != nil {
		status, _ := strconv.Atoi(m[1]) // three digits
		if f := failureOf(status); f != ordinary {
			return f
		}
	}
	message = strings.ToLower(message)
	for _, kind := range failureWords {
		for _, phrase := range kind.phrases {
			if strings.Contains(message, phrase) {
				return kind.failure
			}
		}
	}
	return ordinary
}
