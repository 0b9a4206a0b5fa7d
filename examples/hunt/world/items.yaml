acorn: {name: an acorn, price: 1}
tusk: {name: a chipped tusk, price: 12}
hide: {name: a bristly hide, price: 7}
wing: {name: a leathery wing, price: 4}
lantern: {name: a miner's lantern, price: 60}
