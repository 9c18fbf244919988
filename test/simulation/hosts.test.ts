import { explore } from "./explore.js";
import { casesOf, checkers, hardCases } from "./hosts/checkers.js";
import { schedule } from "./hosts/schedule.js";
import { simulate } from "./hosts/world.js";

explore({ schedule, simulate, checkers, casesOf, hardCases, short: 1500, long: 200_000 });
