package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/bench"
	"github.com/tempcache/tempcache/internal/testenv"
)

var ctx = context.Background()

// A lab makes worlds and starts servers when they are first needed, and keeps the results.
type lab struct {
	report
	shrink  int
	dir     string
	closers []func()

	worlds  map[worldKey]tempcache.Config
	mysql   *testenv.MySQL
	redis   *redis.Client
	command string
}

type worldKey struct {
	bench.World
	inMySQL bool
}

func newLab(shrink int) *lab {
	return &lab{shrink: shrink, dir: must(os.MkdirTemp("", "peers")), worlds: map[worldKey]tempcache.Config{}}
}

func (l *lab) close() {
	for _, closer := range slices.Backward(l.closers) {
		closer()
	}
	check(os.RemoveAll(l.dir))
}

func (l *lab) newDir() string { return must(os.MkdirTemp(l.dir, "")) }

// scaled shrinks a large count.
func (l *lab) scaled(n int) int { return max(n/l.shrink, 10) }

// usualWorld is the one that most suites share.
func (l *lab) usualWorld() bench.World {
	return bench.World{Maps: l.scaled(1000), NPCs: l.scaled(10_000), Objects: l.scaled(1_000_000), Seed: 1}
}

func (l *lab) inCSV(w bench.World) tempcache.Config   { return l.world(worldKey{w, false}) }
func (l *lab) inMySQL(w bench.World) tempcache.Config { return l.world(worldKey{w, true}) }

// world returns a warmed world, with a budget that holds all of it.
func (l *lab) world(key worldKey) tempcache.Config {
	if cfg, ok := l.worlds[key]; ok {
		return cfg
	}
	log.Printf("  making %+v", key)
	cfg := tempcache.Config{Dir: l.newDir(), Budget: 4 << 30}
	if key.inMySQL {
		if l.mysql == nil {
			l.mysql = must(testenv.StartMySQL("--innodb-buffer-pool-size=3G", "--innodb-log-file-size=512M", "--innodb-flush-log-at-trx-commit=0"))
			l.closers = append(l.closers, l.mysql.Close)
		}
		name := fmt.Sprint("world", len(l.worlds))
		check(testenv.Exec(l.mysql.DSN(""), "CREATE DATABASE "+name))
		cfg.MySQL = l.mysql.DSN(name)
	}
	check(key.Write(ctx, cfg.Dir, cfg.MySQL, nil))
	if key.inMySQL { // So that the server is idle when the measuring starts.
		check(testenv.Exec(cfg.MySQL, "FLUSH TABLES npcs, objects FOR EXPORT; UNLOCK TABLES"))
	}
	must(tempcache.Warm(ctx, cfg, tempcache.WarmOptions{}))
	l.worlds[key] = cfg
	return cfg
}

func offline(cfg tempcache.Config) *tempcache.Cache {
	cfg.Offline = true
	return must(tempcache.Open(ctx, cfg))
}

func (l *lab) redisClient() *redis.Client {
	if l.redis == nil {
		port := strconv.Itoa(must(testenv.FreePort()))
		l.redis = redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + port})
		ready := func() error { return exec.Command("redis-cli", "-p", port, "PING").Run() }
		server := must(testenv.StartProcess(l.newDir(), ready, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""))
		l.closers = append(l.closers, server.Kill)
	}
	return l.redis
}

// tempcacheCommand returns a command line for a world, building the program first if need be.
func (l *lab) tempcacheCommand(cfg tempcache.Config, args ...string) *exec.Cmd {
	if l.command == "" {
		l.command = filepath.Join(l.dir, "tempcache")
		build := exec.Command("go", "build", "-o", l.command, "./cmd/tempcache")
		build.Dir, build.Stderr = "../..", os.Stderr
		check(build.Run())
	}
	return exec.Command(l.command, append(args, "--data", cfg.Dir, "--temp", cfg.TempDir, "--mysql", cfg.MySQL)...)
}
