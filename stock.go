package tempcache

// An Object is a row of vbGORE's objects table. It is an ordinary bound struct:
// a game whose table differs binds its own.
type Object struct {
	ID   int
	Name string

	Price    int32
	GrhIndex int32
	UseGrh   int32

	ReplenishHP, ReplenishMP, ReplenishSP                      int32
	ReplenishHPPercent, ReplenishMPPercent, ReplenishSPPercent int32

	StatStr, StatAgi, StatMag, StatDef, StatSpeed int32
	StatHitMin, StatHitMax                        int32
	StatHP, StatMP, StatSP                        int32

	ReqStr, ReqAgi, ReqMag, ReqLvl uint32

	Stacking int16 // as stored; see MaxStack

	// What wearing the object changes. -1 means no change.
	SpriteBody, SpriteWeapon, SpriteHair, SpriteHead, SpriteWings int16

	ObjType, WeaponType, WeaponRange, ClassReq uint8
	UseSfx, ProjectileRotateSpeed              uint8
}

// MaxStack returns how many of the object fit in one inventory slot.
func (o Object) MaxStack() int {
	const serverLimit = 100
	if o.Stacking < 1 {
		return serverLimit
	}
	return int(o.Stacking)
}

// An NPC is a row of vbGORE's npcs table. It is an ordinary bound struct.
type NPC struct {
	ID          int
	Name, Descr string

	Drops []Drop
	Shop  []ShopItem `temp:"objs_shop"`

	RespawnWait       int32 // in milliseconds
	AttackGrh         int32
	GiveExp, GiveGold int32

	StatHitRate, StatMag, StatDef, StatSpeed int32
	StatHitMin, StatHitMax                   int32
	StatHP, StatMP, StatSP                   int32

	Quest                                               int16
	CharHair, CharHead, CharBody, CharWeapon, CharWings int16
	CharHeading, CharHeadHeading                        Heading

	AI, Chat, Attackable, Hostile                 uint8
	AttackRange, AttackSfx, ProjectileRotateSpeed uint8
}

// A Drop is something that an NPC may leave when it dies.
type Drop struct {
	Object int
	Amount int
	Chance float64 // in percent
}

// A ShopItem is something that an NPC sells.
type ShopItem struct {
	Object int
	Amount int // -1 means unlimited
}
