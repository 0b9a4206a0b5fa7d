-- The rows of npcs.csv and objects.csv. Made by `go generate`; edit those instead.
SET NAMES utf8mb4;

CREATE TABLE npcs (
  id INT NOT NULL,
  name VARCHAR(255) NOT NULL,
  descr VARCHAR(255) NOT NULL,
  ai TINYINT UNSIGNED NOT NULL,
  chat TINYINT UNSIGNED NOT NULL,
  respawnwait INT NOT NULL,
  attackable TINYINT UNSIGNED NOT NULL,
  attackgrh INT NOT NULL,
  attackrange TINYINT UNSIGNED NOT NULL,
  attacksfx TINYINT UNSIGNED NOT NULL,
  projectilerotatespeed TINYINT UNSIGNED NOT NULL,
  hostile TINYINT UNSIGNED NOT NULL,
  quest SMALLINT NOT NULL,
  drops TEXT NOT NULL,
  give_exp INT NOT NULL,
  give_gold INT NOT NULL,
  objs_shop TEXT NOT NULL,
  char_hair SMALLINT NOT NULL,
  char_head SMALLINT NOT NULL,
  char_body SMALLINT NOT NULL,
  char_weapon SMALLINT NOT NULL,
  char_wings SMALLINT NOT NULL,
  char_heading TINYINT UNSIGNED NOT NULL,
  char_headheading TINYINT UNSIGNED NOT NULL,
  stat_hitrate INT NOT NULL,
  stat_mag INT NOT NULL,
  stat_def INT NOT NULL,
  stat_speed INT NOT NULL,
  stat_hit_min INT NOT NULL,
  stat_hit_max INT NOT NULL,
  stat_hp INT NOT NULL,
  stat_mp INT NOT NULL,
  stat_sp INT NOT NULL,
  PRIMARY KEY (id)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;

INSERT INTO npcs VALUES
(1,'Maud the Grocer','Knows what you need before you do, and what you can pay.',0,1,0,0,0,0,0,0,0,0,'',0,0,'1 -1
2 -1
4 -1
5 -1
23 -1',1,1,1,0,0,3,3,0,0,0,3,1,1,20,10,10),
(2,'Osric the Smith','Deaf in one ear. It is always the one you are talking to.',0,2,0,0,0,0,0,0,0,0,'',0,0,'6 -1
7 -1
8 3
14 -1
16 2
17 1',1,2,2,0,0,3,3,0,0,0,3,1,1,20,10,10),
(3,'Innkeeper Zoë','Runs the Gilded Eel, and hears everything twice.',0,3,0,0,0,0,0,0,0,0,'',0,0,'2 -1
3 -1
21 10
22 1',1,3,3,0,0,3,3,0,0,0,3,1,1,20,10,10),
(4,'Town Crier','Yesterday''s news, at today''s volume.',2,4,0,0,0,0,0,0,0,0,'',0,0,'',1,4,4,0,0,3,3,0,0,0,3,1,1,20,10,10),
(5,'Old Pell','Mends nets on the beach and trades in what the tide leaves.',0,5,0,0,0,0,0,0,0,0,'',0,0,'11 1
12 -1
15 2',1,5,5,0,0,3,3,0,0,0,3,1,1,20,10,10),
(6,'Bristleback Boar','Bad-tempered, and faster than it looks.',3,0,20000,1,30,0,1,0,1,0,'24 1 60
1 1 15',8,3,'',0,6,6,0,0,3,3,8,0,1,3,1,4,24,10,10),
(7,'Grey Wolf','You have seen one. There are three.',3,0,20000,1,30,0,1,0,1,0,'25 1 45
4 1 10',15,5,'',0,7,7,0,0,3,3,12,0,1,3,2,6,36,10,10),
(8,'Lantern Moth','Drawn to torches, and to whoever holds them.',3,0,20000,1,30,4,1,0,1,0,'26 2 70
19 1 0.5',6,2,'',0,8,8,0,0,3,3,6,0,0,3,1,3,14,10,10),
(9,'Tide Crab','Sidles up. Pinches. Sidles off.',3,0,20000,1,30,0,1,0,1,0,'27 1 65
28 1 20
29 1 1.5',10,4,'',0,9,9,0,0,3,3,8,0,1,3,2,4,28,10,10),
(10,'Shaft Bat','Lives where the lamps went out.',3,0,20000,1,30,0,1,0,1,0,'31 1 55',9,2,'',0,10,10,0,0,3,3,10,0,0,3,2,5,18,10,10),
(11,'Lost Miner','Still working the seam, forty years on.',3,0,45000,1,30,0,1,0,1,0,'30 3 80
9 1 12.5
32 1 20
35 1 5',40,18,'',0,11,11,0,0,3,3,18,0,3,3,4,9,70,10,10),
(12,'The Rime Warden','Has kept the pass since before there was a road.',3,0,600000,1,30,0,1,0,1,0,'36 1 100
34 2 50
13 1 10
18 1 10',900,350,'',0,12,12,0,0,3,3,48,0,30,3,12,24,600,10,10);

CREATE TABLE objects (
  id INT NOT NULL,
  name VARCHAR(255) NOT NULL,
  price INT NOT NULL,
  objtype TINYINT UNSIGNED NOT NULL,
  weapontype TINYINT UNSIGNED NOT NULL,
  weaponrange TINYINT UNSIGNED NOT NULL,
  classreq TINYINT UNSIGNED NOT NULL,
  grhindex INT NOT NULL,
  usegrh INT NOT NULL,
  usesfx TINYINT UNSIGNED NOT NULL,
  projectilerotatespeed TINYINT UNSIGNED NOT NULL,
  stacking SMALLINT NOT NULL,
  sprite_body SMALLINT NOT NULL,
  sprite_weapon SMALLINT NOT NULL,
  sprite_hair SMALLINT NOT NULL,
  sprite_head SMALLINT NOT NULL,
  sprite_wings SMALLINT NOT NULL,
  replenish_hp INT NOT NULL,
  replenish_mp INT NOT NULL,
  replenish_sp INT NOT NULL,
  replenish_hp_percent INT NOT NULL,
  replenish_mp_percent INT NOT NULL,
  replenish_sp_percent INT NOT NULL,
  stat_str INT NOT NULL,
  stat_agi INT NOT NULL,
  stat_mag INT NOT NULL,
  stat_def INT NOT NULL,
  stat_speed INT NOT NULL,
  stat_hit_min INT NOT NULL,
  stat_hit_max INT NOT NULL,
  stat_hp INT NOT NULL,
  stat_mp INT NOT NULL,
  stat_sp INT NOT NULL,
  req_str INT UNSIGNED NOT NULL,
  req_agi INT UNSIGNED NOT NULL,
  req_mag INT UNSIGNED NOT NULL,
  req_lvl INT UNSIGNED NOT NULL,
  PRIMARY KEY (id)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;

INSERT INTO objects VALUES
(1,'Heel of Bread',2,1,0,0,0,101,0,2,0,-1,-1,-1,-1,-1,-1,5,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(2,'Smoked Eel',6,1,0,0,0,102,0,2,0,-1,-1,-1,-1,-1,-1,15,0,5,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(3,'Crème de Bramble',12,1,0,0,0,103,0,2,0,-1,-1,-1,-1,-1,-1,0,20,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(4,'Red Tonic',20,1,0,0,0,104,0,2,0,-1,-1,-1,-1,-1,-1,40,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(5,'Blue Tonic',24,1,0,0,0,105,0,2,0,-1,-1,-1,-1,-1,-1,0,40,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(6,'Apprentice''s Sword',45,2,1,0,0,106,0,1,0,1,-1,1,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,2,5,0,0,0,0,0,0,0),
(7,'Gutting Knife',18,2,1,0,0,107,0,1,0,1,-1,2,-1,-1,-1,0,0,0,0,0,0,0,1,0,0,0,1,3,0,0,0,0,0,0,0),
(8,'Woodsman''s Axe',90,2,1,0,0,108,0,1,0,1,-1,3,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,4,9,0,0,0,6,0,0,3),
(9,'Copper Pick',70,2,1,0,0,109,0,1,0,1,-1,4,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,3,7,0,0,0,4,0,0,0),
(10,'Yew Shortbow',120,2,4,8,0,110,210,1,0,1,-1,5,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,2,7,0,0,0,0,6,0,3),
(11,'Driftwood Staff',110,2,2,0,0,111,0,1,0,1,-1,6,-1,-1,-1,0,0,0,0,0,0,0,0,4,0,0,1,4,0,0,0,0,0,5,0),
(12,'Throwing Shells',35,2,4,5,0,112,211,1,80,1,-1,7,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,1,4,0,0,0,0,0,0,0),
(13,'Rimeblade',1400,2,1,0,0,113,0,1,0,1,-1,8,-1,-1,-1,0,0,0,0,0,0,0,0,2,0,0,11,19,0,0,0,14,0,0,12),
(14,'Patched Tunic',10,3,0,0,0,114,0,0,0,1,2,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,1,0,0,0,0,0,0,0,0,0,0),
(15,'Oilskin Coat',55,3,0,0,0,115,0,0,0,1,3,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,3,0,0,0,0,0,0,0,0,0,0),
(16,'Boarhide Jerkin',130,3,0,0,0,116,0,0,0,1,4,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,5,0,0,0,0,0,0,0,0,0,3),
(17,'Copper Scale Shirt',380,3,0,0,0,117,0,0,0,1,5,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,9,-1,0,0,0,0,0,9,0,0,6),
(18,'Mantle of the Pass',1100,3,0,0,0,118,0,0,0,1,6,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,12,0,0,0,25,0,0,0,0,0,11),
(19,'Moth Wings',650,4,0,0,0,119,0,0,0,1,-1,-1,-1,-1,1,0,0,0,0,0,0,0,0,0,0,2,0,0,0,0,0,0,0,0,8),
(20,'Heron Wings',900,4,0,0,0,120,0,0,0,1,-1,-1,-1,-1,2,0,0,0,0,0,0,0,3,0,0,1,0,0,0,0,0,0,0,0,10),
(21,'Traveller''s Stew',30,1,0,0,0,121,0,2,0,-1,-1,-1,-1,-1,-1,0,0,0,25,0,50,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(22,'Ember Cordial',160,1,0,0,0,122,0,2,0,5,-1,-1,-1,-1,-1,0,0,0,100,100,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(23,'Pine-Needle Tea',8,1,0,0,0,123,0,2,0,-1,-1,-1,-1,-1,-1,0,0,25,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(24,'Boar Tusk',9,0,0,0,0,124,0,0,0,-1,-1,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(25,'Wolf Pelt',16,0,0,0,0,125,0,0,0,-1,-1,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(26,'Moth Dust',11,0,0,0,0,126,0,0,0,-1,-1,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(27,'Crab Claw',7,0,0,0,0,127,0,0,0,-1,-1,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(28,'Sea Glass',22,0,0,0,0,128,0,0,0,-1,-1,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(29,'Black Pearl',260,0,0,0,0,129,0,0,0,10,-1,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(30,'Copper Ore',12,0,0,0,0,130,0,0,0,-1,-1,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(31,'Bat Leather',8,0,0,0,0,131,0,0,0,-1,-1,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(32,'Miner''s Lamp',40,0,0,0,0,132,0,0,0,1,-1,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(33,'Rusted Key',1,0,0,0,0,133,0,0,0,1,-1,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(34,'Frost Opal',420,0,0,0,0,134,0,0,0,10,-1,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(35,'Letter, Unsent',0,0,0,0,0,135,0,0,0,1,-1,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0),
(36,'Warden''s Horn',800,0,0,0,0,136,0,0,0,1,-1,-1,-1,-1,-1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0);
