// Game is a small headless game server, written to be read. From the repository's root:
//
//	go run ./examples/game
//
// Bots log in, walk from map to map, hunt and shop. Stop it however you like,
// even with kill -9, and run it again: they carry on where they were. Change a
// name in ServerData/MapsEX while it runs, and the bots on that map notice.
//
// Read the files in this order:
//
//	state.go  what must survive a restart
//	game.go   opening the cache and the store, and the tick
//	area.go   what lives on a map while it is loaded
//	bot.go    what a player does
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	data := flag.String("data", "ServerData", "the world's data `folder`")
	saves := flag.String("saves", "saves", "the `folder` for what must survive a restart")
	duration := flag.Duration("for", time.Minute, "how long to run")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithTimeout(ctx, *duration)
	err := serve(ctx, *data, *saves)
	cancel()
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, data, saves string) (err error) {
	g, err := openGame(ctx, data, saves, log.New(os.Stdout, "", log.Ltime))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.close()) }()

	// Logging in reads from the store, so it happens beside the tick, as it would for a real connection.
	for _, name := range []string{"Ada", "Bram", "Cleo"} {
		go g.logIn(ctx, name)
	}

	ticker := time.NewTicker(time.Second / 20)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			g.tick(context.WithoutCancel(ctx))
		}
	}
}
