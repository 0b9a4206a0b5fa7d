// Http measures `tempcache serve` against a bare net/http handler and Redis, and
// then keeps it under load while the world is reloaded. It starts its own servers
// on loopback, and needs wrk, redis-server and redis-benchmark.
//
//	go run ./bench/http
//
// It exits with status 1 if a target is missed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/tempcache/tempcache/bench"
)

// The world is several times the budget, so that the soak keeps evicting.
var world = bench.World{Maps: 200, NPCs: 1000, Objects: 100_000, Seed: 1}

const budget = "32MiB"

func main() {
	rounds := flag.Int("rounds", 5, "measure each contender this many times, in turn; 0 skips the comparison")
	each := flag.Duration("each", 2*time.Second, "the length of one measurement, in whole seconds")
	soakFor := flag.Duration("soak", time.Minute, "the length of the load with reloads; 0 skips it")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *rounds, *each, *soakFor)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench/http:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, rounds int, each, soakFor time.Duration) error {
	for _, program := range []string{"wrk", "redis-server", "redis-benchmark"} {
		if _, err := exec.LookPath(program); err != nil {
			return err
		}
	}
	dir, err := os.MkdirTemp("", "tempcache-http-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	w := workshop(dir)
	data := w.path("world")
	if err := errors.Join(w.build(ctx), world.Write(ctx, data, "", nil)); err != nil {
		return err
	}
	service, err := w.startService(data)
	if err != nil {
		return err
	}
	defer service.Kill()

	if rounds > 0 {
		err = compare(ctx, w, service, rounds, each)
	}
	if soakFor > 0 && ctx.Err() == nil {
		err = errors.Join(err, soak(ctx, service, data, soakFor))
	}
	return err
}

// judge prints a result, and returns an error if it misses its target.
func judge(met bool, format string, args ...any) error {
	result := fmt.Sprintf(format, args...)
	fmt.Println(result)
	if !met {
		return errors.New("missed: " + result)
	}
	return nil
}
