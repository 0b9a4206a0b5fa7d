package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"time"
)

// Both clients use one thread and this many connections, without pipelining.
const connections = "32"

var (
	wrkRate     = regexp.MustCompile(`Requests/sec:\s+([\d.]+)`)
	wrkFailures = regexp.MustCompile(`Non-2xx or 3xx responses|Socket errors`)
	redisRate   = regexp.MustCompile(`([\d.]+) requests per second`)
)

// wrk returns requests a second, or an error if any request failed.
func wrk(ctx context.Context, length time.Duration, args ...string) (float64, error) {
	seconds := strconv.Itoa(max(int(length.Seconds()), 1))
	report, err := output(ctx, "wrk", append([]string{"-t", "1", "-c", connections, "-d", seconds, "--timeout", "10"}, args...)...)
	if err != nil {
		return 0, err
	}
	if wrkFailures.Match(report) {
		return 0, fmt.Errorf("requests failed:\n%s", report)
	}
	return findNumber(wrkRate, report)
}

// redisBenchmark returns requests a second. The program takes only a count, so a short trial sets one.
func redisBenchmark(ctx context.Context, length time.Duration, redis *server, command ...string) (float64, error) {
	send := func(requests int) (float64, error) {
		args := []string{"-h", "127.0.0.1", "-p", redis.port, "-c", connections, "-n", strconv.Itoa(requests), "-q"}
		report, err := output(ctx, "redis-benchmark", append(args, command...)...)
		if err != nil {
			return 0, err
		}
		return findNumber(redisRate, report)
	}
	rate, err := send(5000)
	if err != nil {
		return 0, err
	}
	return send(int(rate * length.Seconds()))
}

func output(ctx context.Context, program string, args ...string) ([]byte, error) {
	text, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", program, err, text)
	}
	return text, nil
}

func findNumber(pattern *regexp.Regexp, text []byte) (float64, error) {
	match := pattern.FindSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("nothing matches %q in:\n%.1000s", pattern, text)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}
