BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0008');
CREATE TABLE bonuses (
	participant VARCHAR NOT NULL, 
	stage VARCHAR NOT NULL, 
	at DOUBLE NOT NULL, 
	CONSTRAINT pk_bonuses PRIMARY KEY (participant), 
	CONSTRAINT fk_bonuses_participants FOREIGN KEY(participant) REFERENCES participants (id) ON DELETE CASCADE
);
CREATE TABLE consents (
	version VARCHAR NOT NULL, 
	text VARCHAR NOT NULL, 
	CONSTRAINT pk_consents PRIMARY KEY (version)
);
INSERT INTO "consents" VALUES('33df15a6847d5a22','# Taking part

REPLACE_ME: put the text that your ethics committee approved here, then delete this line.

You are invited to play a short learning game for a research study. You will see animals and click
where you think each has hidden its treasure.

We record where and when you click, your answers to a few questions, and your screen size and
browser. Your recruiter''s id is kept apart from your answers, and is used to pay you. Anonymous
answers may be published, and the trials that you saw may be given to computer models.

Taking part is voluntary. You can stop at any time, and the **Withdraw** button erases your answers.
');
CREATE TABLE designs (
	id VARCHAR NOT NULL, 
	settings JSON NOT NULL, 
	CONSTRAINT pk_designs PRIMARY KEY (id)
);
INSERT INTO "designs" VALUES('373bd4da4cb9d4b6-44136fa355b3678a','{"curricula": ["blocked", "pairs"], "curriculum": {"pairs": {"cells": "cross", "order": "interleaved"}}, "contrasts": null, "rotations": ["scrambled"], "rounds": 1, "repeats": 1, "probe_study_cues": false, "animals": ["cat", "fish", "crow", "frog", "horse"], "colours": ["blue", "red", "yellow", "green", "black"], "inks": ["#2260e8", "#dc2a1a", "#ffdf1a", "#38c090", "#1a1a1a"], "arena_radius": 3.5, "hit_radius": 0.6666666666666666, "feedback_ms": 1500, "gap_ms": 400, "break_every": 1}');
CREATE TABLE early_exits (
	participant VARCHAR NOT NULL, 
	outcome VARCHAR NOT NULL, 
	share_answered DOUBLE NOT NULL, 
	share_hit DOUBLE NOT NULL, 
	CONSTRAINT pk_early_exits PRIMARY KEY (participant), 
	CONSTRAINT fk_early_exits_participants FOREIGN KEY(participant) REFERENCES participants (id) ON DELETE CASCADE
);
CREATE TABLE events (
	id INTEGER NOT NULL, 
	participant VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	detail VARCHAR NOT NULL, 
	at DOUBLE NOT NULL, 
	CONSTRAINT pk_events PRIMARY KEY (id), 
	CONSTRAINT fk_events_participants FOREIGN KEY(participant) REFERENCES participants (id)
);
CREATE TABLE identities (
	participant VARCHAR NOT NULL, 
	recruiter VARCHAR NOT NULL, 
	recruiter_id VARCHAR NOT NULL, 
	listing VARCHAR NOT NULL, 
	browser_hash VARCHAR, 
	session_hash VARCHAR, 
	hit_rate DOUBLE, 
	bonus_cents INTEGER, 
	bonus_batch VARCHAR, promised JSON, 
	CONSTRAINT pk_identities PRIMARY KEY (participant), 
	CONSTRAINT fk_identities_participants FOREIGN KEY(participant) REFERENCES participants (id), 
	CONSTRAINT uq_identities_recruiter UNIQUE (recruiter, recruiter_id)
);
CREATE TABLE model_answers (
	participant VARCHAR NOT NULL, 
	trial INTEGER NOT NULL, 
	run INTEGER NOT NULL, 
	response_x DOUBLE, 
	response_y DOUBLE, 
	correct BOOLEAN NOT NULL, 
	text VARCHAR, 
	probabilities BLOB, 
	CONSTRAINT pk_model_answers PRIMARY KEY (participant, trial, run), 
	CONSTRAINT fk_model_answers_trials FOREIGN KEY(participant, trial) REFERENCES trials (participant, trial) ON DELETE CASCADE, 
	CONSTRAINT fk_model_answers_runs FOREIGN KEY(run) REFERENCES runs (id)
);
INSERT INTO "model_answers" VALUES('pf5b16522b791',1,1,0.0,-1.0,0,NULL,X'09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D09D7233D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',2,1,-2.0,2.0,0,NULL,X'EA1C193DEA1C193DEA1C193DEA1C193DEA1C193DEA1C193DEA1C193DEA1C193DEA1C193D3AA5D23DEA1C193DEA1C193DEA1C193DEA1C193DEA1C193DEA1C193DEA1C193DEA1C193DEA1C193DEA1C193DEA1C193DEA1C193DEA1C193DEA1C193DEA1C193D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',3,1,-2.0,0.0,0,NULL,X'88180E3D88180E3D88180E3D88180E3D88180E3D88180E3D88180E3D88180E3D88180E3DC39BCE3D88180E3D88180E3D88180E3D88180E3D88180E3D88180E3D88180E3D88180E3D88180E3D88180E3D274ACF3D88180E3D88180E3D88180E3D88180E3D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',4,1,1.0,0.0,0,NULL,X'1598033D1598033D1598033D1598033D1598033D1598033D1598033D1598033D3BD4C83D697BC73D1598033D1598033D1598033D1598033D1598033D1598033D1598033D1598033D1598033D1598033D6327C83D1598033D1598033D1598033D1598033D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',5,1,-2.0,-1.0,0,NULL,X'DC89DD3CDC89DD3CDC89DD3CDC89DD3CDC89DD3CDC89DD3CDC89DD3CDC89DD3CF4A4DD3D64FCDB3DDC89DD3CDC89DD3CDC89DD3CD67ADE3DDC89DD3CDC89DD3CDC89DD3CDC89DD3CDC89DD3CDC89DD3C24D0DC3DDC89DD3CDC89DD3CDC89DD3CDC89DD3C');
INSERT INTO "model_answers" VALUES('pf5b16522b791',6,1,2.0,-2.0,0,NULL,X'103A1C3D103A1C3D2847AD3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D103A1C3D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',7,1,0.0,-2.0,0,NULL,X'35C00F3D35C00F3D531EC53D35C00F3D35C00F3D35C00F3D35C00F3D35C00F3D35C00F3D35C00F3D72BFC53D35C00F3D35C00F3D35C00F3D35C00F3D35C00F3D35C00F3D35C00F3D35C00F3D35C00F3D35C00F3D35C00F3D35C00F3D35C00F3D35C00F3D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',8,1,-2.0,0.0,0,NULL,X'BE51053DBE51053D2E31C13DBE51053DBE51053DBE51053DBE51053DBE51053DBE51053DBE51053DF5D3C13DBE51053DBE51053DBE51053DBE51053DBE51053DBE51053DBE51053DBE51053DBE51053DBE51053DBE51053DBE51053D8D77C23DBE51053D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',9,1,0.0,-2.0,0,NULL,X'A53CF73CA53CF73CE18EBA3DA53CF73CA53CF73CA53CF73CA53CF73CA53CF73CA53CF73CA53CF73C5C2FBB3DA53CF73CA53CF73CA53CF73CA53CF73CBF72BC3DA53CF73CA53CF73CA53CF73CA53CF73CA53CF73CA53CF73CA53CF73CA6D0BB3DA53CF73C');
INSERT INTO "model_answers" VALUES('pf5b16522b791',10,1,-1.0,0.0,0,NULL,X'756A043D756A043D756A043D756A043D756A043D756A043D756A043D756A043D756A043D756A043D756A043D756A043D756A043D756A043D756A043D756A043D756A043D756A043D756A043D756A043DE894013E756A043D756A043D756A043DE706053E');
INSERT INTO "model_answers" VALUES('pf5b16522b791',11,1,2.0,-1.0,0,NULL,X'8348193D8348193D8348193D8348193D8348193D8348193D8348193D8348193DC177663D8348193D8348193D8348193D8348193D8348193D8348193D8348193D8348193D8348193D8348193D8348193D8348193D8348193D8348193D8348193D6602AA3D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',12,1,2.0,-2.0,0,NULL,X'E324103DE324103DE324103DE324103DE324103DE324103DE324103DE324103DE324103DE324103DE567C43DE324103DE324103DE324103DE324103DE324103DE324103DE324103DE324103DE324103D11F0C13DE324103DE324103DE324103DE324103D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',13,1,1.0,-2.0,0,NULL,X'5B600E3D5B600E3D5B600E3D5B600E3D5B600E3D5B600E3D5B600E3D5B600E3DB3A7CB3D5B600E3D5B600E3D5B600E3D5B600E3D5B600E3D5B600E3D5A04CF3D5B600E3D5B600E3D5B600E3D5B600E3D5B600E3D5B600E3D5B600E3D5B600E3D5B600E3D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',14,1,-2.0,-2.0,0,NULL,X'82170D3D82170D3D82170D3D82170D3D82170D3D82170D3D82170D3D82170D3D82170D3D3FDFD13D82170D3D82170D3D82170D3D82170D3D82170D3D82170D3D82170D3D82170D3D82170D3D82170D3D82170D3D82170D3D82170D3D82170D3D9792D73D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',15,1,0.0,-2.0,0,NULL,X'FE8A043DFE8A043DFE8A043DFE8A043DFE8A043DFE8A043DFE8A043DFE8A043DFE8A043D3139013EFE8A043DFE8A043DFE8A043DFE8A043DFE8A043D9FA7043EFE8A043DFE8A043DFE8A043DFE8A043DFE8A043DFE8A043DFE8A043DFE8A043DFE8A043D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',16,1,1.0,-2.0,0,NULL,X'30D81B3D30D81B3D30D81B3D30D81B3D30D81B3D30D81B3D30D81B3D30D81B3D30D81B3D694D563D30D81B3D30D81B3D30D81B3D30D81B3D30D81B3D30D81B3D30D81B3D30D81B3D30D81B3D30D81B3D30D81B3D30D81B3D30D81B3D11A3943D30D81B3D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',17,1,1.0,1.0,0,NULL,X'520E103D520E103D520E103D520E103D520E103D520E103D520E103D520E103D520E103D520E103D520E103D520E103D520E103D520E103D520E103D9B89C53D520E103D520E103D520E103D520E103DA9D1C13D520E103D520E103D520E103D520E103D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',18,1,1.0,0.0,0,NULL,X'7A780E3D7A780E3D7A780E3D7A780E3D7A780E3D7A780E3D7A780E3D7A780E3D3FCACB3D7A780E3D63CCCD3D7A780E3D7A780E3D7A780E3D7A780E3D7A780E3D7A780E3D7A780E3D7A780E3D7A780E3D7A780E3D7A780E3D7A780E3D7A780E3D7A780E3D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',19,1,-1.0,1.0,0,NULL,X'3E180D3D3E180D3D3E180D3D3E180D3D3E180D3D3E180D3D3E180D3D3E180D3DBF47D33D3E180D3D3E180D3D3E180D3D3E180D3D3E180D3D3E180D3D3E180D3D3E180D3D3E180D3D3E180D3D3E180D3D3E180D3D3E180D3D3E180D3D6521D63D3E180D3D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',20,1,-1.0,-2.0,0,NULL,X'AC7B043DAC7B043DAC7B043DAC7B043DAC7B043DAC7B043DAC7B043DAC7B043DAC7B043DAC7B043D3B9A033EAC7B043DAC7B043DC09E023EAC7B043DAC7B043DAC7B043DAC7B043DAC7B043DAC7B043DAC7B043DAC7B043DAC7B043DAC7B043DAC7B043D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',21,1,2.0,-1.0,0,NULL,X'137E1B3D137E1B3D137E1B3D137E1B3D137E1B3D137E1B3D137E1B3D137E1B3D137E1B3D137E1B3D137E1B3D137E1B3D137E1B3D137E1B3D137E1B3D137E1B3D137E1B3D137E1B3D137E1B3D137E1B3D2C125F3D137E1B3D137E1B3D0A4D943D137E1B3D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',22,1,2.0,-1.0,0,NULL,X'8803103D8803103D8803103D8803103D8803103D8803103D8803103D8803103D8803103D8803103D8803103D8803103D8803103D2BFDC23D8803103D8803103D8803103D8803103D8803103D8803103D8803103D8803103D8803103D2EDAC43D8803103D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',23,1,0.0,2.0,0,NULL,X'63480E3D63480E3D63480E3D63480E3D63480E3D63480E3D63480E3D63480E3D63480E3D63480E3D63480E3D63480E3D63480E3DA62FCC3D63480E3D63480E3D63480E3D63480E3D63480E3D63480E3D63480E3D63480E3D63480E3D63480E3D0F90CF3D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',24,1,2.0,1.0,0,NULL,X'993D0D3D993D0D3D993D0D3D993D0D3D993D0D3D993D0D3D993D0D3D993D0D3D993D0D3DCC18D23DFFA2D53D993D0D3D993D0D3D993D0D3D993D0D3D993D0D3D993D0D3D993D0D3D993D0D3D993D0D3D993D0D3D993D0D3D993D0D3D993D0D3D993D0D3D');
INSERT INTO "model_answers" VALUES('pf5b16522b791',25,1,0.0,1.0,0,NULL,X'D75A043DD75A043DD75A043DD75A043DD75A043DD75A043DD75A043DD75A043DD75A043DD75A043DD75A043DD75A043DD75A043D557E023ED75A043D5777043ED75A043DD75A043DD75A043DD75A043DD75A043DD75A043DD75A043DD75A043DD75A043D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',1,1,-2.0,2.0,0,NULL,X'0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',2,1,1.0,-1.0,0,NULL,X'7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D109F6B3E7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',3,1,1.0,0.0,0,NULL,X'0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',4,1,-1.0,2.0,0,NULL,X'7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D0D9F6B3E7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D7E65033D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',5,1,0.0,0.0,0,NULL,X'45FE013D45FE013D45FE013D45FE013D45FE013D45FE013D45FE013D45FE013D45FE013D45FE013D45FE013D45FE013D5806CE3D45FE013D45FE013D45FE013D45FE013D45FE013D45FE013DC7862D3E45FE013D45FE013D45FE013D45FE013D45FE013D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',6,1,0.0,2.0,0,NULL,X'E4CD033DE4CD033DE4CD033DE4CD033DE4CD033DE4CD033DE4CD033DE4CD033DE4CD033DE4CD033DE4CD033DE4CD033D4B5D133EE4CD033DE4CD033DE4CD033DE4CD033DE4CD033DB637763DE4CD033DE4CD033DE4CD033DE4CD033DC450B43DE4CD033D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',7,1,0.0,-1.0,0,NULL,X'3871033D3871033D3871033D3871033D3871033D3871033D3871033D3871033D3871033D3871033D3871033D3871033D0326773D3871033D3871033D3871033D3871033D3871033D3871033D676DB53D3871033D3871033D3871033D3871033D1991143E');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',8,1,-1.0,-1.0,0,NULL,X'0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',9,1,0.0,0.0,0,NULL,X'8B85033D8B85033D8B85033D8B85033D8B85033D1C652D3E8B85033D8B85033D8B85033D8B85033D8B85033D8B85033D7AA6263D8B85033D8B85033D8B85033D8B85033D8B85033D8B85033D68C7493D8B85033D8B85033D8B85033D8B85033DA204883D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',10,1,1.0,1.0,0,NULL,X'B300163DB300163DB300163DB300163DB300163DB300163DB300163DB300163DE1CAED3DB300163DB300163DB300163DB300163DB300163DB300163DB300163DB300163DB300163DB300163D035A2A3DB300163DB300163DB300163DB300163DB300163D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',11,1,1.0,-1.0,0,NULL,X'A94B043DA94B043DA94B043DA94B043DA94B043DA140603EA94B043DA94B043DA94B043DA94B043DA94B043DA94B043DA94B043DA94B043DA94B043DA94B043DA94B043DA94B043DA94B043DA94B043DA94B043DA94B043DA94B043D60311C3DA94B043D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',12,1,1.0,1.0,0,NULL,X'EB3E3B3E040B053D040B053D040B053D040B053D040B053D040B053D040B053D040B053D040B053D040B053D040B053D040B053D040B053D040B053D040B053D040B053D040B053D040B053D97838F3D040B053D040B053D040B053D040B053D040B053D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',13,1,0.0,1.0,0,NULL,X'0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',14,1,-1.0,0.0,1,NULL,X'F6A4033DF6A4033DF6A4033DF6A4033DF6A4033DF6A4033DF6A4033DF6A4033D97C6533EF6A4033DF6A4033DF6A4033DF6A4033DF6A4033DF6A4033DF6A4033DF6A4033DF6A4033DF6A4033DF6A4033DF6A4033DF6A4033DF6A4033DF6A4033DA2135D3D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',15,1,-2.0,-1.0,0,NULL,X'45FE013D45FE013D45FE013D45FE013D45FE013D45FE013D45FE013D45FE013D5806CE3D45FE013D45FE013D45FE013D45FE013D45FE013D45FE013D45FE013D45FE013D45FE013D45FE013D45FE013D45FE013DC7862D3E45FE013D45FE013D45FE013D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',16,1,0.0,1.0,0,NULL,X'2B65033D2B65033D2B65033D2B65033D2B65033D2B65033D2B65033D2B65033D2B65033D2B65033D2B65033D2B65033D2B65033D2B65033D2B65033D2B65033D2B65033D2B65033D228D063D2B65033D2B65033D02D76A3E2B65033D2B65033D2B65033D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',17,1,-2.0,-2.0,0,NULL,X'97CD223E2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D2DBB043D62FCC33D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',18,1,2.0,0.0,0,NULL,X'0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',19,1,1.0,2.0,0,NULL,X'545C073D545C073D545C073D545C073D545C073D545C073D545C073D545C073D545C073D545C073D545C073D545C073D545C073D545C073D545C073D545C073D545C073D545C073DF73D313D545C073D545C073D545C073D545C073D545C073DA15D493E');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',20,1,-1.0,0.0,0,NULL,X'DF4B6D3DBDD2193DBDD2193DBDD2193DBDD2193D8162A03DBDD2193DBDD2193DBDD2193DBDD2193DBDD2193DBDD2193DBDD2193DBDD2193DBDD2193DBDD2193DBDD2193DBDD2193DBDD2193DBDD2193DBDD2193DBDD2193DBDD2193DBDD2193DBDD2193D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',21,1,2.0,0.0,0,NULL,X'D080033DD080033DD080033DD080033DD080033D0A7DC83DD080033DD080033DD79C273ED080033DD080033DD080033DD080033DD080033DD080033DD080033DD080033DD080033DD080033DD080033DD080033DD080033DD080033DD080033DD080033D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',22,1,1.0,-2.0,1,NULL,X'37C0093D37C0093D37C0093D37C0093D37C0093D37C0093D37C0093D37C0093D37C0093D37C0093D37C0093D37C0093D37C0093D37C0093D37C0093D37C0093D37C0093D37C0093D37C0093D32E2243E37C0093D37C0093D37C0093D2D19863D37C0093D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',23,1,-2.0,1.0,0,NULL,X'0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D0AD7233D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',24,1,1.0,2.0,0,NULL,X'BB945D3D585C033D585C033D585C033D585C033D585C033D585C033D585C033D585C033D585C033D585C033D585C033D585C033D585C033D585C033D585C033D585C033D585C033D585C033D585C033D585C033DDD47553E585C033D585C033D585C033D');
INSERT INTO "model_answers" VALUES('p73a9bef4f4dc',25,1,-2.0,-2.0,0,NULL,X'2B710B3D2B710B3D2B710B3D2B710B3D2B710B3D2B710B3D2B710B3D2B710B3D2B710B3D2B710B3D2B710B3D2B710B3D2B710B3D2B710B3D2B710B3D2B710B3D2B710B3D2B710B3D2B710B3D2B710B3D2B710B3D5F2A3A3E2B710B3D9B2B103D2B710B3D');
CREATE TABLE participants (
	id VARCHAR NOT NULL, 
	source VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	design VARCHAR, 
	consent VARCHAR, 
	check_attempts INTEGER NOT NULL, 
	device JSON, 
	questionnaire JSON, 
	schedule VARCHAR NOT NULL, 
	curriculum VARCHAR, 
	rotation VARCHAR, 
	colours JSON, 
	animals JSON, 
	hit_radius DOUBLE, 
	arena_radius DOUBLE, 
	trial_count INTEGER NOT NULL, 
	answered INTEGER NOT NULL, 
	enrolled_at DOUBLE NOT NULL, 
	last_seen_at DOUBLE NOT NULL, 
	page_closed BOOLEAN NOT NULL, 
	finished_at DOUBLE, 
	automated BOOLEAN NOT NULL, 
	median_rt_ms DOUBLE, 
	same_spot DOUBLE, 
	focus_lost DOUBLE, 
	excluded_elsewhere VARCHAR, mapping JSON, colour_sets_x BOOLEAN, wordings JSON, saw_ending BOOLEAN, 
	CONSTRAINT pk_participants PRIMARY KEY (id), 
	CONSTRAINT fk_participants_consents FOREIGN KEY(consent) REFERENCES consents (version), 
	CONSTRAINT fk_participants_designs FOREIGN KEY(design) REFERENCES designs (id)
);
INSERT INTO "participants" VALUES('pf5b16522b791','simulated','finished','373bd4da4cb9d4b6-44136fa355b3678a',NULL,0,'null','null','f6c1f9810d387dd4','blocked','scrambled','["blue", "red", "yellow", "green", "black"]','["cat", "fish", "crow", "frog", "horse"]',6.66666666666666629659e-01,3.5,25,25,1.79878538757829880712e+09,1.79878538757829880712e+09,0,1.79878538757829880712e+09,0,1690.5,0.08,NULL,NULL,'[[0, 0, 4, 3], [0, 1, 0, 0], [0, 2, 3, 1], [0, 3, 1, 2], [0, 4, 2, 4], [1, 0, 3, 0], [1, 1, 3, 2], [1, 2, 4, 1], [1, 3, 2, 1], [1, 4, 3, 3], [2, 0, 2, 0], [2, 1, 0, 3], [2, 2, 2, 2], [2, 3, 3, 4], [2, 4, 0, 4], [3, 0, 4, 4], [3, 1, 1, 1], [3, 2, 0, 1], [3, 3, 4, 2], [3, 4, 1, 0], [4, 0, 0, 2], [4, 1, 1, 4], [4, 2, 4, 0], [4, 3, 1, 3], [4, 4, 2, 3]]',NULL,'null',NULL);
INSERT INTO "participants" VALUES('p73a9bef4f4dc','simulated','finished','373bd4da4cb9d4b6-44136fa355b3678a',NULL,0,'null','null','b160cc59821e5591','pairs','scrambled','["blue", "red", "yellow", "green", "black"]','["cat", "fish", "crow", "frog", "horse"]',6.66666666666666629659e-01,3.5,25,25,1.79878538764252471921e+09,1.79878538764252471921e+09,0,1.79878538764252471921e+09,0,1621.4,0.08,NULL,NULL,'[[0, 0, 2, 4], [0, 1, 2, 3], [0, 2, 3, 1], [0, 3, 2, 1], [0, 4, 3, 3], [1, 0, 4, 1], [1, 1, 3, 4], [1, 2, 4, 4], [1, 3, 1, 0], [1, 4, 2, 2], [2, 0, 4, 0], [2, 1, 3, 2], [2, 2, 1, 2], [2, 3, 2, 0], [2, 4, 1, 3], [3, 0, 0, 3], [3, 1, 3, 0], [3, 2, 0, 4], [3, 3, 1, 4], [3, 4, 4, 3], [4, 0, 4, 2], [4, 1, 0, 2], [4, 2, 1, 1], [4, 3, 0, 1], [4, 4, 0, 0]]',NULL,'null',NULL);
CREATE TABLE plans (
	version INTEGER NOT NULL, 
	hash VARCHAR NOT NULL, 
	registered_at DOUBLE NOT NULL, 
	people INTEGER NOT NULL, 
	settings JSON NOT NULL, 
	predictions JSON NOT NULL, 
	document VARCHAR NOT NULL, 
	CONSTRAINT pk_plans PRIMARY KEY (version)
);
INSERT INTO "plans" VALUES(1,'017fc9c7d1daf7697eac281900909b8f2ce403bd06e220701d889ac4c16bb731',1.7987854065151326656e+09,0,'{"design.curricula": ["blocked", "pairs"], "design.curriculum.pairs.cells": "cross", "design.curriculum.pairs.order": "interleaved", "design.contrasts": null, "design.rotations": ["scrambled"], "design.rounds": 1, "design.repeats": 1, "design.probe_study_cues": false, "design.animals": ["cat", "fish", "crow", "frog", "horse"], "design.colours": ["blue", "red", "yellow", "green", "black"], "design.inks": ["#2260e8", "#dc2a1a", "#ffdf1a", "#38c090", "#1a1a1a"], "design.arena_radius": 3.5, "design.hit_radius": 0.6666666666666666, "design.feedback_ms": 1500, "design.gap_ms": 400, "design.break_every": 1, "analysis.smallest_effect": 0.1, "analysis.hypotheses[1].contrast": "blocked-pairs", "analysis.hypotheses[1].rotation": "scrambled", "analysis.hypotheses[1].cues": "novel", "analysis.hypotheses[1].expect": "none", "recruitment.per_condition": 50, "exclusions.min_median_rt_ms": 300.0, "exclusions.max_same_spot": 0.7, "exclusions.max_focus_lost": 0.2, "exclusions.automated_browser": true, "device.min_width": 600, "device.min_height": 450, "comprehension.attempts": 2, "comprehension.questions[1].prompt": "What do you do when an animal appears?", "comprehension.questions[1].options": ["Type its name", "Click where I think its treasure is", "Wait for it to move"], "comprehension.questions[1].answer": "Click where I think its treasure is", "comprehension.questions[2].prompt": "When the same animal comes back in the same colour, where is its treasure?", "comprehension.questions[2].options": ["In the same place", "In a new place", "There is none"], "comprehension.questions[2].answer": "In the same place", "comprehension.questions[3].prompt": "Sometimes you are not shown where the treasure was. What then?", "comprehension.questions[3].options": ["Those turns do not count", "The game is broken", "My best guess still counts"], "comprehension.questions[3].answer": "My best guess still counts", "network.architecture.layers": 2, "network.architecture.heads": 2, "network.architecture.width": 16, "network.architecture.feed_forward": 16, "network.architecture.rotary_base": 100.0, "network.architecture.query_key_bias": true, "network.architecture.matrix_sd": 0.05, "network.architecture.embedding_sd": 0.5, "network.metalearning.curriculum": "blocked", "network.metalearning.rotation": "unrotated", "network.metalearning.episodes": 50, "network.metalearning.batch_episodes": 4, "network.metalearning.queries": 16, "network.metalearning.short_queries": 4, "network.metalearning.look_back_weight": 1.0, "network.metalearning.muon_rate": 0.01, "network.metalearning.adam_rate": 0.002, "network.metalearning.adam_beta2": 0.98, "network.metalearning.clip": 1.0, "network.metalearning.warm_up_steps": 100, "network.metalearning.validate_every": 3, "network.metalearning.target_accuracy": 0.98, "network.metalearning.restart_after": 1500, "network.metalearning.cool_down_steps": 500, "network.metalearning.max_steps": 9, "network.yoked.numbers": "all", "network.yoked.storing": 1.0, "network.yoked.draws": 8, "network.yoked.rate": 0.0003, "network.yoked.epsilon": 0.001, "network.yoked.steps": 1, "language.formats.paper.instruction": "", "language.formats.paper.question": "{colour} {animal} :", "language.formats.paper.answer": "{x} {y}", "language.formats.paper.separator": " ; ", "language.formats.paper.chat": false, "language.formats.instructed.instruction": "Each coloured animal hides a treasure. Give its location as two numbers.", "language.formats.instructed.question": "{colour} {animal} :", "language.formats.instructed.answer": "{x} {y}", "language.formats.instructed.separator": "\n", "language.formats.instructed.chat": false, "language.formats.chat.instruction": "Each coloured animal hides a treasure. Give its location as two numbers. Reply like this: 0 0", "language.formats.chat.question": "{colour} {animal}", "language.formats.chat.answer": "{x} {y}", "language.formats.chat.separator": " ; ", "language.formats.chat.chat": true, "language.format": null, "language.context": "history", "language.reply_tokens": 12, "language.dtype": "float32", "language.hosted.always_chat": null, "language.hosted.temperature": 0.0, "language.hosted.reasoning_effort": "", "language.hosted.model_version": "", "learners.slow.kind": "exemplar", "learners.slow.fading": 0.3}','[{"learner": "slow", "description": "An exemplar learner. Each feedback adds to a memory trace of that cue''s location, and all traces fade with each later feedback. It picks a location in proportion to the cue''s own trace, a share of the traces of cues with the same colour or animal, and a constant for guessing. Its parameters were fading = 0.3, lending = 0.03, strength = 20.", "effects": [{"contrast": "blocked-pairs", "rotation": "scrambled", "cues": "novel", "estimate": 0.0375, "ci_low": -0.0491613372, "ci_high": 0.1241613372, "n": 10}, {"contrast": "blocked-pairs", "rotation": "scrambled", "cues": "study", "estimate": 0.0, "ci_low": -0.0724707183, "ci_high": 0.0724707183, "n": 10}]}]','# Preregistration: Treasure hunt

Version 1, recorded on 2027-01-01 at 06:36 UTC with curriculab 0.2.0.

## 1. Have any data been collected?

No. By that time no real participant had begun the task in this study.

## 2. Hypotheses

- **H1.** Blocked and pairs do equally well on novel cues, in the scrambled task.

The smallest difference in accuracy that matters is 10 percentage points.

## 3. Dependent variable

Each participant''s accuracy: the share of their clicks that lie within 0.667 grid units of the cue''s location, in an arena of radius 3.5. Neighbouring locations lie 1 unit apart.

## 4. Design and conditions

In a task after Dekker, Otto and Summerfield (2022), each of five animals in each of five colours has a hidden location on a 5 × 5 grid in a round arena. Nine study cues get feedback, in two groups, A and B, and the 16 novel cues never do. Curriculum and rotation are set between participants. In the scrambled task, there is no rule: each participant''s cues get their locations at random. A curriculum sets the study cues and their order: blocked (a random row and column of the grid, A before B); pairs (a random row and column of the grid, A and B shuffled together). In the scrambled task, the study cues are chosen on a grid that has a rule, and all cues are then moved to random locations.

Participants do 1 round (25 trials), each of 9 study trials with 1500 ms of feedback and then a test of the novel cues, with 400 ms between trials. The animals are cat, fish, crow, frog and horse, in blue, red, yellow, green and black. After passing a comprehension check, each is assigned to the least full of the 2 conditions, with ties broken at random.

## 5. Analysis

The participant is the unit of analysis. Accuracy is taken over all test trials for novel cues, and over the study trials for study cues. Contrasts are differences between groups'' mean accuracies, with Welch''s t and uncorrected 95% intervals.

The hypotheses name 1 contrast, whose two-sided p-values are corrected together by Holm''s method, within each learner. All other contrasts are exploratory, and are corrected with all of their kind: effects and interactions are separate families.

An effect is clear if its corrected p is under .05. It is equivalent to none if it is not clear, and two one-sided tests at 5%, uncorrected, put it within 10 points of zero.

A hypothesis with a direction is supported by a clear effect in that direction, and contradicted by one in the other.

A hypothesis of no effect is supported if the equivalence test passes, and otherwise contradicted by a clear effect.

No conclusion is drawn from a contrast with fewer than 5 participants in a group (or fewer than 20, beside a group twice as large), or with every group at floor (at most 5 points above chance) or at ceiling (at least 95%).

## 6. Exclusions

Participants who fail the comprehension check, do not finish, or withdraw are left out.
So are finishers with any of these:

- a median reaction time below 300 ms
- more than 70% of clicks near one point
- leaving the page on over 20% of trials
- an automated browser

No rule looks at accuracy on the task.

## 7. Sample size

Recruitment ends when each condition has 50 usable participants, 100 in all. Anybody who is left out is replaced. Somebody who comes back and finishes late is kept, so a condition can end with more.

## 8. The models'' predictions

Differences in accuracy, in percentage points, with 95% intervals over simulated schedules. No participant''s data went into them.

| | slow | 
|---|---|
| H1 | +3.8 (−4.9 to 12.4) | 

- **slow.** An exemplar learner. Each feedback adds to a memory trace of that cue''s location, and all traces fade with each later feedback. It picks a location in proportion to the cue''s own trace, a share of the traces of cues with the same colour or animal, and a constant for guessing. Its parameters were fading = 0.3, lending = 0.03, strength = 20.

## The settings that reports are held to

    design.curricula = ["blocked", "pairs"]
    design.curriculum.pairs.cells = "cross"
    design.curriculum.pairs.order = "interleaved"
    design.contrasts = null
    design.rotations = ["scrambled"]
    design.rounds = 1
    design.repeats = 1
    design.probe_study_cues = false
    design.animals = ["cat", "fish", "crow", "frog", "horse"]
    design.colours = ["blue", "red", "yellow", "green", "black"]
    design.inks = ["#2260e8", "#dc2a1a", "#ffdf1a", "#38c090", "#1a1a1a"]
    design.arena_radius = 3.5
    design.hit_radius = 0.6666666666666666
    design.feedback_ms = 1500
    design.gap_ms = 400
    design.break_every = 1
    analysis.smallest_effect = 0.1
    analysis.hypotheses[1].contrast = "blocked-pairs"
    analysis.hypotheses[1].rotation = "scrambled"
    analysis.hypotheses[1].cues = "novel"
    analysis.hypotheses[1].expect = "none"
    recruitment.per_condition = 50
    exclusions.min_median_rt_ms = 300.0
    exclusions.max_same_spot = 0.7
    exclusions.max_focus_lost = 0.2
    exclusions.automated_browser = true
    device.min_width = 600
    device.min_height = 450
    comprehension.attempts = 2
    comprehension.questions[1].prompt = "What do you do when an animal appears?"
    comprehension.questions[1].options = ["Type its name", "Click where I think its treasure is", "Wait for it to move"]
    comprehension.questions[1].answer = "Click where I think its treasure is"
    comprehension.questions[2].prompt = "When the same animal comes back in the same colour, where is its treasure?"
    comprehension.questions[2].options = ["In the same place", "In a new place", "There is none"]
    comprehension.questions[2].answer = "In the same place"
    comprehension.questions[3].prompt = "Sometimes you are not shown where the treasure was. What then?"
    comprehension.questions[3].options = ["Those turns do not count", "The game is broken", "My best guess still counts"]
    comprehension.questions[3].answer = "My best guess still counts"
    network.architecture.layers = 2
    network.architecture.heads = 2
    network.architecture.width = 16
    network.architecture.feed_forward = 16
    network.architecture.rotary_base = 100.0
    network.architecture.query_key_bias = true
    network.architecture.matrix_sd = 0.05
    network.architecture.embedding_sd = 0.5
    network.metalearning.curriculum = "blocked"
    network.metalearning.rotation = "unrotated"
    network.metalearning.episodes = 50
    network.metalearning.batch_episodes = 4
    network.metalearning.queries = 16
    network.metalearning.short_queries = 4
    network.metalearning.look_back_weight = 1.0
    network.metalearning.muon_rate = 0.01
    network.metalearning.adam_rate = 0.002
    network.metalearning.adam_beta2 = 0.98
    network.metalearning.clip = 1.0
    network.metalearning.warm_up_steps = 100
    network.metalearning.validate_every = 3
    network.metalearning.target_accuracy = 0.98
    network.metalearning.restart_after = 1500
    network.metalearning.cool_down_steps = 500
    network.metalearning.max_steps = 9
    network.yoked.numbers = "all"
    network.yoked.storing = 1.0
    network.yoked.draws = 8
    network.yoked.rate = 0.0003
    network.yoked.epsilon = 0.001
    network.yoked.steps = 1
    language.formats.paper.instruction = ""
    language.formats.paper.question = "{colour} {animal} :"
    language.formats.paper.answer = "{x} {y}"
    language.formats.paper.separator = " ; "
    language.formats.paper.chat = false
    language.formats.instructed.instruction = "Each coloured animal hides a treasure. Give its location as two numbers."
    language.formats.instructed.question = "{colour} {animal} :"
    language.formats.instructed.answer = "{x} {y}"
    language.formats.instructed.separator = "\n"
    language.formats.instructed.chat = false
    language.formats.chat.instruction = "Each coloured animal hides a treasure. Give its location as two numbers. Reply like this: 0 0"
    language.formats.chat.question = "{colour} {animal}"
    language.formats.chat.answer = "{x} {y}"
    language.formats.chat.separator = " ; "
    language.formats.chat.chat = true
    language.format = null
    language.context = "history"
    language.reply_tokens = 12
    language.dtype = "float32"
    language.hosted.always_chat = null
    language.hosted.temperature = 0.0
    language.hosted.reasoning_effort = ""
    language.hosted.model_version = ""
    learners.slow.kind = "exemplar"
    learners.slow.fading = 0.3

SHA-256 of every line above this one: 017fc9c7d1daf7697eac281900909b8f2ce403bd06e220701d889ac4c16bb731
');
CREATE TABLE predictions (
	learner VARCHAR NOT NULL, 
	settings VARCHAR NOT NULL, 
	description VARCHAR NOT NULL, 
	effects JSON NOT NULL, 
	created_at DOUBLE NOT NULL, 
	CONSTRAINT pk_predictions PRIMARY KEY (learner)
);
INSERT INTO "predictions" VALUES('slow','006a147663fcb6c4','An exemplar learner. Each feedback adds to a memory trace of that cue''s location, and all traces fade with each later feedback. It picks a location in proportion to the cue''s own trace, a share of the traces of cues with the same colour or animal, and a constant for guessing. Its parameters were fading = 0.3, lending = 0.03, strength = 20.','[{"contrast": "blocked-pairs", "rotation": "scrambled", "cues": "novel", "estimate": 0.0375, "ci_low": -0.0491613372, "ci_high": 0.1241613372, "n": 10}, {"contrast": "blocked-pairs", "rotation": "scrambled", "cues": "study", "estimate": 0.0, "ci_low": -0.0724707183, "ci_high": 0.0724707183, "n": 10}]',1.79878540020210480688e+09);
CREATE TABLE responses (
	participant VARCHAR NOT NULL, 
	trial INTEGER NOT NULL, 
	response_x DOUBLE, 
	response_y DOUBLE, 
	correct BOOLEAN NOT NULL, 
	rt_ms DOUBLE, 
	pointer VARCHAR, 
	focus_lost BOOLEAN, 
	viewport_width INTEGER, 
	viewport_height INTEGER, 
	pixel_ratio DOUBLE, 
	saved_at DOUBLE NOT NULL, 
	CONSTRAINT pk_responses PRIMARY KEY (participant, trial), 
	CONSTRAINT fk_responses_trials FOREIGN KEY(participant, trial) REFERENCES trials (participant, trial) ON DELETE CASCADE
);
INSERT INTO "responses" VALUES('pf5b16522b791',1,2.4726,2.2073,0,2037.4,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',2,0.8741,-1.8063,0,1643.9,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',3,0.8415,-1.2335,0,960.9,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',4,3.0334,-1.3001,0,1304.8,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',5,-2.8025,1.5142,0,2585.3,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',6,-0.168,3.298,0,2345.1,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',7,-0.5792,3.401,0,1776.1,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',8,-1.9945,-0.1764,0,1468.7,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',9,-2.056,0.4152,0,1850.7,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',10,3.2638,1.264,0,2236.8,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',11,-1.0544,-0.3133,0,2617.9,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',12,1.8197,-1.3155,0,1690.5,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',13,0.7864,0.6714,0,1744.4,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',14,-1.3062,1.4815,0,1752.3,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',15,-0.4844,2.0849,0,1636.0,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',16,-0.5304,2.6713,0,2187.1,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',17,1.4717,-3.1755,0,1201.9,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',18,-0.4396,2.8147,0,1253.7,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',19,0.5263,1.0232,0,2015.7,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',20,-1.502,-1.5444,0,1229.1,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',21,2.0414,-2.145,0,1678.4,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',22,0.0849,1.6506,1,1139.8,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',23,-0.1775,-0.1701,0,1666.1,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',24,-2.3838,-0.8869,0,519.3,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('pf5b16522b791',25,-1.2066,-1.9751,0,1884.5,NULL,NULL,NULL,NULL,NULL,1.79878538757829880712e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',1,-0.4693,-2.2018,0,809.8,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',2,-0.8436,-0.8525,0,632.8,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',3,3.3494,1.0156,0,2107.8,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',4,1.1266,-0.7473,0,1913.0,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',5,-1.9637,0.3832,0,1208.0,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',6,1.5951,-0.1716,0,2467.5,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',7,-3.2864,0.6358,0,1917.5,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',8,-1.6427,-2.8965,0,1621.4,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',9,0.2123,0.6963,0,1004.2,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',10,-1.3131,-0.0546,0,1700.7,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',11,-2.0104,1.4239,0,1348.6,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',12,2.2314,-1.9458,0,1394.2,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',13,2.304,2.5681,0,2054.6,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',14,-2.6762,1.8009,0,1645.9,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',15,-2.4489,-2.1589,0,925.8,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',16,-1.4822,0.2349,0,1641.1,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',17,1.5619,-1.2243,0,1568.0,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',18,0.75,2.308,0,1385.5,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',19,-0.6311,2.8151,0,1220.3,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',20,-0.65,-3.4165,0,1390.8,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',21,0.9998,1.6766,0,2085.8,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',22,-0.2138,-1.0438,0,920.4,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',23,2.6377,-2.3006,0,2502.3,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',24,0.4116,0.1009,0,1992.8,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
INSERT INTO "responses" VALUES('p73a9bef4f4dc',25,0.0128,1.9333,0,2300.6,NULL,NULL,NULL,NULL,NULL,1.79878538764252471921e+09);
CREATE TABLE resumed_browsers (
	browser_hash VARCHAR NOT NULL, 
	participant VARCHAR NOT NULL, 
	at DOUBLE NOT NULL, 
	CONSTRAINT pk_resumed_browsers PRIMARY KEY (browser_hash, participant), 
	CONSTRAINT fk_resumed_browsers_participants FOREIGN KEY(participant) REFERENCES participants (id) ON DELETE CASCADE
);
CREATE TABLE runs (
	id INTEGER NOT NULL, 
	learner VARCHAR NOT NULL, 
	fingerprint VARCHAR NOT NULL, 
	identity JSON NOT NULL, 
	created_at DOUBLE NOT NULL, description VARCHAR DEFAULT '' NOT NULL, fitted BOOLEAN DEFAULT 0 NOT NULL, settings JSON, 
	CONSTRAINT pk_runs PRIMARY KEY (id), 
	CONSTRAINT uq_runs_fingerprint UNIQUE (fingerprint), 
	CONSTRAINT uq_runs_learner UNIQUE (learner)
);
INSERT INTO "runs" VALUES(1,'slow-fitted','742955f084c0d46b','{"seed": 1, "kind": "exemplar", "parameters": {}, "source": {"model_runner/cognitive/exemplar.py": "13e7a6ca9e5ba8ed"}, "fit": {"free": {"fading": [0.005, 0.5, true, []], "lending": [0.003, 1, true, []], "strength": [0.3, 100, true, []]}, "folds": 5, "lapses": [0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]}}',1.79878542333708333969e+09,'An exemplar learner. Each feedback adds to a memory trace of that cue''s location, and all traces fade with each later feedback. It picks a location in proportion to the cue''s own trace, a share of the traces of cues with the same colour or animal, and a constant for guessing. For each participant, we fitted fading (0.005 to 0.5), lending (0.003 to 1), strength (0.3 to 100) and a uniform lapse to their clicks by maximum likelihood. Each trial was predicted from a fit that left out its fold, one of 5. The fitted model''s answer was drawn from those probabilities, lapse included.',1,'{"learners.slow.kind": "exemplar", "learners.slow.fading": 0.3, "--seed": null}');
CREATE TABLE state (
	name VARCHAR NOT NULL, 
	value JSON NOT NULL, 
	CONSTRAINT pk_state PRIMARY KEY (name)
);
INSERT INTO "state" VALUES('study_id','"7671e9fa1de29b44"');
INSERT INTO "state" VALUES('secret_key_digest','"38382c566d1c"');
INSERT INTO "state" VALUES('pictures:373bd4da4cb9d4b6-44136fa355b3678a','{}');
CREATE TABLE submissions (
	participant VARCHAR NOT NULL, 
	id VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	CONSTRAINT pk_submissions PRIMARY KEY (participant), 
	CONSTRAINT fk_submissions_participants FOREIGN KEY(participant) REFERENCES participants (id) ON DELETE CASCADE
);
CREATE TABLE "trials" (
	participant VARCHAR NOT NULL, 
	trial INTEGER NOT NULL, 
	round INTEGER NOT NULL, 
	phase VARCHAR NOT NULL, 
	"group" VARCHAR NOT NULL, 
	colour VARCHAR NOT NULL, 
	animal VARCHAR NOT NULL, 
	target_x DOUBLE NOT NULL, 
	target_y DOUBLE NOT NULL, 
	cell_x INTEGER NOT NULL, 
	cell_y INTEGER NOT NULL, 
	CONSTRAINT pk_trials PRIMARY KEY (participant, trial), 
	CONSTRAINT fk_trials_participants FOREIGN KEY(participant) REFERENCES participants (id)
);
INSERT INTO "trials" VALUES('pf5b16522b791',1,1,'study','A','black','fish',-1.0,2.0,1,4);
INSERT INTO "trials" VALUES('pf5b16522b791',2,1,'study','A','black','crow',2.0,-2.0,4,0);
INSERT INTO "trials" VALUES('pf5b16522b791',3,1,'study','A','black','frog',-1.0,1.0,1,3);
INSERT INTO "trials" VALUES('pf5b16522b791',4,1,'study','A','black','horse',0.0,1.0,2,3);
INSERT INTO "trials" VALUES('pf5b16522b791',5,1,'study','A','black','cat',-2.0,0.0,0,2);
INSERT INTO "trials" VALUES('pf5b16522b791',6,1,'study','B','yellow','cat',0.0,-2.0,2,0);
INSERT INTO "trials" VALUES('pf5b16522b791',7,1,'study','B','blue','cat',2.0,1.0,4,3);
INSERT INTO "trials" VALUES('pf5b16522b791',8,1,'study','B','red','cat',1.0,-2.0,3,0);
INSERT INTO "trials" VALUES('pf5b16522b791',9,1,'study','B','green','cat',2.0,2.0,4,4);
INSERT INTO "trials" VALUES('pf5b16522b791',10,1,'test','novel','green','crow',-2.0,-1.0,0,1);
INSERT INTO "trials" VALUES('pf5b16522b791',11,1,'test','novel','green','frog',2.0,0.0,4,2);
INSERT INTO "trials" VALUES('pf5b16522b791',12,1,'test','novel','yellow','crow',0.0,0.0,2,2);
INSERT INTO "trials" VALUES('pf5b16522b791',13,1,'test','novel','red','frog',0.0,-1.0,2,1);
INSERT INTO "trials" VALUES('pf5b16522b791',14,1,'test','novel','green','fish',-1.0,-1.0,1,1);
INSERT INTO "trials" VALUES('pf5b16522b791',15,1,'test','novel','red','fish',1.0,0.0,3,2);
INSERT INTO "trials" VALUES('pf5b16522b791',16,1,'test','novel','blue','fish',-2.0,-2.0,0,0);
INSERT INTO "trials" VALUES('pf5b16522b791',17,1,'test','novel','red','crow',2.0,-1.0,4,1);
INSERT INTO "trials" VALUES('pf5b16522b791',18,1,'test','novel','yellow','frog',1.0,2.0,3,4);
INSERT INTO "trials" VALUES('pf5b16522b791',19,1,'test','novel','blue','frog',-1.0,0.0,1,2);
INSERT INTO "trials" VALUES('pf5b16522b791',20,1,'test','novel','yellow','horse',-2.0,2.0,0,4);
INSERT INTO "trials" VALUES('pf5b16522b791',21,1,'test','novel','blue','crow',1.0,-1.0,3,1);
INSERT INTO "trials" VALUES('pf5b16522b791',22,1,'test','novel','blue','horse',0.0,2.0,2,4);
INSERT INTO "trials" VALUES('pf5b16522b791',23,1,'test','novel','green','horse',-1.0,-2.0,1,0);
INSERT INTO "trials" VALUES('pf5b16522b791',24,1,'test','novel','yellow','fish',-2.0,1.0,0,3);
INSERT INTO "trials" VALUES('pf5b16522b791',25,1,'test','novel','red','horse',1.0,1.0,3,3);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',1,1,'study','B','blue','horse',1.0,1.0,3,3);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',2,1,'study','B','green','horse',2.0,1.0,4,3);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',3,1,'study','A','red','horse',0.0,0.0,2,2);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',4,1,'study','A','red','fish',1.0,2.0,3,4);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',5,1,'study','A','red','crow',2.0,2.0,4,4);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',6,1,'study','B','black','horse',-2.0,-2.0,0,0);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',7,1,'study','A','red','frog',-1.0,-2.0,1,0);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',8,1,'study','B','yellow','horse',-1.0,1.0,1,3);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',9,1,'study','A','red','cat',2.0,-1.0,4,1);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',10,1,'test','novel','yellow','fish',1.0,0.0,3,2);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',11,1,'test','novel','green','frog',-1.0,2.0,1,4);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',12,1,'test','novel','black','fish',-2.0,0.0,0,2);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',13,1,'test','novel','blue','frog',0.0,-1.0,2,1);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',14,1,'test','novel','yellow','crow',-1.0,0.0,1,2);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',15,1,'test','novel','yellow','cat',2.0,-2.0,4,0);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',16,1,'test','novel','blue','cat',0.0,2.0,2,4);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',17,1,'test','novel','black','crow',-1.0,-1.0,1,1);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',18,1,'test','novel','blue','fish',0.0,1.0,2,3);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',19,1,'test','novel','blue','crow',1.0,-1.0,3,1);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',20,1,'test','novel','black','frog',-2.0,-1.0,0,1);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',21,1,'test','novel','yellow','frog',0.0,-2.0,2,0);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',22,1,'test','novel','green','fish',1.0,-2.0,3,0);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',23,1,'test','novel','green','crow',-2.0,2.0,0,4);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',24,1,'test','novel','black','cat',2.0,0.0,4,2);
INSERT INTO "trials" VALUES('p73a9bef4f4dc',25,1,'test','novel','green','cat',-2.0,1.0,0,3);
CREATE TABLE wordings (
	version VARCHAR NOT NULL, 
	words JSON NOT NULL, 
	questionnaire JSON NOT NULL, 
	debrief_html VARCHAR NOT NULL, 
	CONSTRAINT pk_wordings PRIMARY KEY (version)
);
INSERT INTO "wordings" VALUES('a5945717bc90be72','{"texts": {"page.language": "en", "page.direction": "ltr", "page.needs_javascript": "This study needs JavaScript. Please turn it on and reload the page.", "page.contact": "Questions? Contact {contact}", "page.participant": "Your id: {id}", "page.round": "Round {round} of {rounds}", "page.progress": "Progress", "page.found": "Treasures found", "page.simulated": "Simulated", "page.preview": "Preview", "page.preview_of": "Preview: {condition}", "page.preview_again": "Take it again", "device.old_heading": "This browser is too old", "device.old": "Please update it, or open the link in another one.", "device.small_heading": "We need a bigger window", "device.small": "Enlarge the window, zoom out or turn your tablet, and the study will open by itself.", "device.phone": "On a phone? Please open the same link on a computer or tablet.", "device.size": "Yours is {size}. The game needs {needed}.", "device.kept": "Your answers so far are kept.", "device.give_up": "I cannot make it bigger", "consent.agree": "I agree to take part", "consent.decline": "No, thank you", "instructions.heading": "How to play", "instructions.example": "a crab, as an example", "instructions.cue_heading": "An animal appears", "instructions.cue": "Each animal, in each colour, has buried a treasure on the island. When the same animal comes back in the same colour, its treasure is in the same place.", "instructions.dig_heading": "Dig for its treasure", "instructions.dig": "Click or tap where you think the treasure is. Then a circle with a chest shows the true spot. If your hole touches the circle, you found it!", "instructions.test_heading": "Some digs are secret", "instructions.test": "After dark you are not shown where the treasure was. Some of these treasures you will never have seen, but your best guess still counts.", "instructions.bonus": "You earn a bonus of up to {amount}. Each of the {turns} treasures adds an equal share, secret ones too.", "instructions.fair_play": "Please play from memory, without notes or help. No mouse? Use the arrow keys and Enter.", "instructions.next": "Continue", "check.announced": "A quick check on these instructions comes next. You have {tries} tries.", "check.heading": "A quick check", "check.first_try": "The instructions are here to help you. You have {tries} tries.", "check.wrong": "At least one answer was not right. Please read the instructions again.", "check.tries_left": "You have {tries} tries left.", "check.last_try": "You have one try left.", "check.failing": "If you do not pass, the study ends there, and you cannot earn its payment or credit.", "check.submit": "Check my answers", "ready.heading": "Ready?", "ready.text": "There are {turns} turns. At first you can only guess, so watch where the chests appear.", "ready.start": "Start digging", "ready.back_heading": "Welcome back", "ready.back": "You carry on where you stopped. Turns left: {turns}.", "ready.resume": "Keep digging", "trial.cue": "{colour} {animal}", "trial.arena": "The island. Aim with the arrow keys, dig with Enter.", "trial.study_heading": "Treasure hunt", "trial.study_prompt": "Where is my treasure?", "trial.hit": "You found it!", "trial.miss": "It was over there", "trial.test_heading": "Secret dig", "trial.test_prompt": "Make your best guess", "trial.noted": "Guess noted", "trial.outside": "Dig on the island", "breaks.heading": "Time for a breather", "breaks.text": "That was round {round} of {rounds}. Stretch, and rest your eyes for a minute.", "breaks.found": "Treasures found so far: {found}", "breaks.secret": "Finds from secret digs come on top of these.", "breaks.resume": "Keep digging", "questionnaire.heading": "That was the last dig!", "questionnaire.all_optional": "Before you go: you may answer these, or leave them blank.", "questionnaire.some_required": "Before you go: please answer the questions marked *. You may leave any others blank.", "questionnaire.no_answer": "No answer", "questionnaire.submit": "Finish", "forms.missing": "Please answer this question.", "forms.not_a_number": "Please type a number in digits, with no separator for thousands.", "forms.too_low": "Please type a number of at least {min}.", "forms.too_high": "Please type a number of at most {max}.", "waiting.heading": "One moment", "waiting.offline_heading": "We cannot reach the study", "waiting.offline": "Please check your connection and keep this page open. We keep trying.", "waiting.unavailable_heading": "The study is unavailable just now", "waiting.unavailable": "The fault is at our end. Please keep this page open. We keep trying.", "saving.heading": "Saving your answers", "saving.text": "Please keep this page open.", "saving.warning": "Your answers are not reaching us. Carry on: we keep trying.", "saving.download_copy": "Download a copy", "saving.failing_heading": "Your answers are not saved yet", "saving.failing": "If this lasts, download your answers and send the file to the researcher.", "saving.download": "Download my answers", "stopped.refused_heading": "We cannot go on", "stopped.error_heading": "Something went wrong", "stopped.error": "Your answers so far are kept. Try again to carry on.", "stopped.picture": "The picture of the {animal} cannot be drawn. Please tell the researcher.", "stopped.again": "Try again", "stopped.other_tab_heading": "The study is open in another tab", "stopped.other_tab": "Carry on there. Your answers so far are kept, and each turn is played only once.", "stopped.take_over": "Carry on here instead", "withdrawal.open": "Withdraw", "withdrawal.heading": "Withdraw from the study?", "withdrawal.text": "Your answers will be erased, and you will not be able to start again.", "withdrawal.keeps_pay": "You have finished, so you keep any payment, credit and bonus.", "withdrawal.part_pay": "You will not get the code for finishing. You will be paid for the turns that you did, as a bonus.", "withdrawal.no_pay": "You will not get the code for finishing, and will not be paid or credited automatically.", "withdrawal.finish_first": "You can also finish first and withdraw on the last page, keeping all your pay.", "withdrawal.stay": "Stay in the study", "withdrawal.erase": "Withdraw and erase", "withdrawal.offline": "We could not reach the study to confirm this. Check your connection and try again.", "outcomes.completed_heading": "Thank you for playing!", "outcomes.completed": "All your answers are saved. Thank you for taking part.", "outcomes.declined_heading": "Thank you anyway", "outcomes.declined": "You chose not to take part. Nothing about you was stored.", "outcomes.unsuitable_device_heading": "This device will not do", "outcomes.unsuitable_device": "This study needs a larger screen, such as a laptop''s or tablet''s.", "outcomes.failed_check_heading": "Thank you for trying", "outcomes.failed_check": "Some answers did not match the instructions, so the study ends here.", "outcomes.withdrawn_heading": "You have withdrawn", "outcomes.withdrawn": "You have withdrawn, and your answers have been erased.", "outcomes.full_heading": "This study is full", "outcomes.full": "Sorry, every place in this study is taken at the moment.", "outcomes.paused_heading": "This study is paused", "outcomes.paused": "Sorry, this study is not taking new participants at the moment.", "ending.keeps_pay": "You keep any payment or credit for finishing.", "ending.no_pay": "You will not be paid or credited automatically. Write to us if you think that you should be.", "ending.must_return": "Please return your submission. This does not count as a rejection.", "ending.credit": "You get your credit only when you go on with the button below.", "ending.keep_id": "Your participant id is {id}: keep it, for any bonus or to have your data erased.", "ending.score": "You found {found} of the {turns} treasures, secret ones included.", "ending.bonus": "You will be paid a bonus of {amount}.", "ending.code": "Your code:", "ending.hand_in": "Hand in and finish", "ending.go_back": "Return to your recruiter", "ending.countdown": "We will take you there in {seconds} s.", "ending.stay": "Stay on this page", "prolific.advert": "A learning game, in which you click where you think each animal''s treasure is. It takes about {minutes} minutes, in one sitting.", "prolific.advert_bonus": "You can earn a bonus of up to {amount}, by your score.", "prolific.declined": "Did not give consent", "prolific.unsuitable_device": "The screen is too small for the study", "prolific.failed_check": "Did not pass the comprehension check", "prolific.withdrawn": "Withdrew from the study", "prolific.full": "The study was full", "prolific.paused": "The study was paused", "refusals.needs_cookie": "This study needs a cookie to keep your place. Allow cookies, then reload the page.", "refusals.bad_link": "This link is incomplete, has expired, or belongs to another study. Ask the researcher for a new one.", "refusals.id_missing": "Your link lacks the id that this study needs. Go back to the site where you signed up, and open the study from there.", "refusals.id_unfilled": "The id in your link ({parameter}) was not filled in. Go back to the site that sent you here, and open the study from there. If that fails too, please tell the researcher.", "refusals.id_invalid": "The id in your link ({parameter}) should be up to 64 letters, digits or hyphens. Go back to the site that sent you here, and open the study from there. If that fails too, please tell the researcher.", "refusals.id_in_use": "This id has already been used in another browser. Open the link in that browser, or ask the researcher for a link that lets you carry on here.", "refusals.other_recruiter": "This study has no completion code for the site that sent you here, so it could not credit you. Please tell the researcher.", "refusals.already_finished": "You have already completed this study under another listing, and can take part only once. Please return this submission. This does not count as a rejection.", "refusals.link_unconfirmed": "We could not confirm that this link came from Prolific. Go back to Prolific, and open the study from there again.", "refusals.prolific_unreachable": "We could not reach Prolific to confirm your link. In a minute, open the study from Prolific again.", "refusals.too_many_starts": "This browser has started the study too many times in the last hour. Please tell the researcher.", "refusals.consent_changed": "The consent form has changed. Please reload the page.", "refusals.check_changed": "Those answers do not fit. Please reload the page.", "refusals.questions_changed": "The questions have changed. Please reload the page.", "refusals.trials_changed": "These answers are to trials that the server no longer has. Please reload the page.", "refusals.answers_missing": "Some of your answers have not reached the server yet.", "refusals.withdrawn": "Nothing is stored for a participant who has withdrawn.", "refusals.no_record": "This study has no record of that participant.", "refusals.bad_token": "The server does not know you. Please reload.", "refusals.no_such_trial": "The schedule has no trial {trial}.", "refusals.outside_arena": "Trial {trial} is outside the arena.", "refusals.unreadable": "The server could not read what your browser sent. {detail}"}, "translations": {"Treasure hunt": "Treasure hunt", "blue": "blue", "red": "red", "yellow": "yellow", "green": "green", "black": "black", "cat": "cat", "fish": "fish", "crow": "crow", "frog": "frog", "horse": "horse", "What do you do when an animal appears?": "What do you do when an animal appears?", "Type its name": "Type its name", "Click where I think its treasure is": "Click where I think its treasure is", "Wait for it to move": "Wait for it to move", "When the same animal comes back in the same colour, where is its treasure?": "When the same animal comes back in the same colour, where is its treasure?", "In the same place": "In the same place", "In a new place": "In a new place", "There is none": "There is none", "Sometimes you are not shown where the treasure was. What then?": "Sometimes you are not shown where the treasure was. What then?", "Those turns do not count": "Those turns do not count", "The game is broken": "The game is broken", "My best guess still counts": "My best guess still counts", "How did you decide where to click? Describe any strategy that you used.": "How did you decide where to click? Describe any strategy that you used.", "Did you take notes, get help, or have technical trouble? This does not affect your pay.": "Did you take notes, get help, or have technical trouble? This does not affect your pay."}}','{"questions": ["How did you decide where to click? Describe any strategy that you used.", "Did you take notes, get help, or have technical trouble? This does not affect your pay."]}','<h1>What this was about</h1>
<p>For some participants, each treasure''s place followed a rule: the animal set how far it lay in one
direction, and the colour set how far it lay in another. For others the places may have been dealt at
random, with no rule to find.</p>
<p>Participants were taught with different examples, in different orders. We are asking which way of
teaching helps people to learn, and whether computer models are helped by the same one.</p>
<p>Please do not tell the rule to anyone who might take part.</p>
');
CREATE TABLE yokings (
	run INTEGER NOT NULL, 
	participant VARCHAR NOT NULL, 
	trials_hash VARCHAR NOT NULL, 
	versions JSON NOT NULL, 
	finished_at DOUBLE NOT NULL, details JSON, parameters JSON, 
	CONSTRAINT pk_yokings PRIMARY KEY (run, participant), 
	CONSTRAINT fk_yokings_participants FOREIGN KEY(participant) REFERENCES participants (id), 
	CONSTRAINT fk_yokings_runs FOREIGN KEY(run) REFERENCES runs (id)
);
INSERT INTO "yokings" VALUES(1,'pf5b16522b791','372bd0daeda2b22b','{"curriculab": "0.2.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "openai": "3.76.1", "python": "3.11.7"}',1.79878542336873912805e+09,'null','{"fading": 0.005, "lending": 0.003285044334511975, "strength": 21.372746432066624, "lapse": 0.002}');
INSERT INTO "yokings" VALUES(1,'p73a9bef4f4dc','fce7af5b4ef4fa4e','{"curriculab": "0.2.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "openai": "3.76.1", "python": "3.11.7"}',1.7987854235521528721e+09,'null','{"fading": 0.5, "lending": 1.0, "strength": 100.0, "lapse": 0.9}');
CREATE INDEX ix_events_participant ON events (participant);
COMMIT;
