//! Each flight layout, and the times that are easy to get wrong.

mod cleanup;
mod labels;
mod time_cells;

use crate::{BTS, CLEAN, OUR_HEADER, Run, ingest, with_recipe};

/// The four times and the status of the one flight in a table, without their year.
#[track_caller]
fn times(header: &str, row: &str) -> String {
    let run = ingest("--flights", format!("{header}\n{row}\n"));
    let [flight] = run.rows()[..] else { panic!("{}", run.out) };
    let cells = flight.split(',').skip(5).map(|it| it.split_once('-').map_or(it, |it| it.1));
    cells.collect::<Vec<_>>().join(",")
}

/// The `columns` of each flight that `run` printed, joined by commas.
#[track_caller]
fn select_columns(run: &Run, columns: &str) -> Vec<String> {
    let get_index = |name| run.out.lines().next().unwrap().split(',').position(|it| it == name);
    let select_cells = |row: &&str| {
        let cells: Vec<_> = row.split(',').collect();
        let selected = columns.split(',').map(|name| cells[get_index(name).unwrap()]);
        selected.collect::<Vec<_>>().join(",")
    };
    run.rows().iter().map(select_cells).collect()
}

#[test]
fn every_layout_gives_the_same_flight() {
    let tables = [
        "Year,Month,DayofMonth,FlightDate,Reporting_Airline,Tail_Number,\
         Flight_Number_Reporting_Airline,OriginAirportID,Origin,OriginCityName,Dest,CRSDepTime,\
         DepTime,DepDelay,DepDelayMinutes,CRSArrTime,ArrTime,ArrDelay,Cancelled,Diverted,
         2019,7,2,2019-07-02,\"DL\",\"N1ZZ\",\"1206\",10397,\"ATL\",\"Atlanta, GA\",\"MIA\",\"0905\",\
         \"0902\",-3.00,0.00,\"1105\",\"1055\",-10.00,0.00,0.00,",
        "FL_DATE,CARRIER,TAIL_NUM,FL_NUM,ORIGIN,DEST,DEP_TIME,DEP_DELAY,ARR_TIME,ARR_DELAY
         7/2/2019 12:00:00 AM,DL,N1ZZ,1206,ATL,MIA,0902,-3.00,1055,-10.00",
        "YEAR,MONTH,DAY,AIRLINE,FLIGHT_NUMBER,TAIL_NUMBER,ORIGIN_AIRPORT,DESTINATION_AIRPORT,\
         SCHEDULED_DEPARTURE,DEPARTURE_TIME,DEPARTURE_DELAY,SCHEDULED_TIME,ARRIVAL_DELAY
         2019,7,2,DL,1206,N1ZZ,ATL,MIA,905,902,-3,120,-10",
        "Year,Month,DayofMonth,DepTime,CRSDepTime,ArrTime,CRSArrTime,UniqueCarrier,FlightNum,\
         TailNum,CRSElapsedTime,ArrDelay,DepDelay,Origin,Dest,Cancelled,Diverted
         2019,7,2,902,0,3455,1105,DL,1206,N1ZZ,NA,-10,-3,ATL,MIA,0,0",
        "\"\",year,month,day,dep_time,sched_dep_time,arr_time,sched_arr_time,carrier,flight,tailnum,\
         origin,dest
         1,2019,7,2,902.0,905,1055.0,1105,DL,1206,N1ZZ,ATL,MIA",
        "航班号,机号,出发机场,到达机场,计划出发,实际出发,计划到达,实际到达,是否取消
         DL1206,N1ZZ,ATL,MIA,1562072700,1562072520.0,1562079900000,1562079300,正常",
        "航班编号,飞机编号,出发机场,到达机场,计划起飞时间,实际起飞时间,计划到达时间,实际到达时间
         DAL1206,N1ZZ,KATL,KMIA,2019/7/2 9:05,2019年7月2日 09:02,2019-07-02 11:05:00,201907021055",
        &format!(
            "{OUR_HEADER}\nDL,1206,N1ZZ,ATL,MIA,2019-07-02T09:05-04:00,2019-07-02 18:32:10+0530,\
             2019-07-03T00:05+09,2019-07-02T14:55Z,flown"
        ),
    ];
    for table in tables {
        assert_eq!(ingest("--flights", table).rows(), CLEAN[..1], "{table}");
    }
    let run = ingest("--flights", BTS);
    assert_eq!(run.out, format!("{OUR_HEADER}\n{}\n", CLEAN.join("\n")));
    run.says(&["3 flights", "2019-07-02T13:05Z to 2019-07-22T06:45Z", "6 airports"]);
}

#[test]
fn clock_times_land_on_the_right_day() {
    let header = "FL_DATE,ORIGIN,DEST,CRS_DEP_TIME,DEP_TIME,CRS_ARR_TIME,ARR_TIME,ARR_DELAY_NEW";
    for (row, want) in [
        // 2400 ends the day; an early flight leaves the day before.
        (
            "2019-01-15,BOS,MIA,2400,2350,0330,0310,0",
            "01-16T05:00Z,01-16T04:50Z,01-16T08:30Z,01-16T08:10Z",
        ),
        (
            "2019-01-15,BOS,MIA,0004,2356,0330,0310,0",
            "01-15T05:04Z,01-15T04:56Z,01-15T08:30Z,01-15T08:10Z",
        ),
        // Only the arrival delay shows that this one left over a day late.
        (
            "2019-01-15,BOS,MIA,0800,0830,1130,1150,1460",
            "01-15T13:00Z,01-16T13:30Z,01-15T16:30Z,01-16T16:50Z",
        ),
        // It lands earlier by the clock than it left, and across the date line in both directions.
        (
            "2019-01-15,ATL,BHM,0900,0900,0855,0850,0",
            "01-15T14:00Z,01-15T14:00Z,01-15T14:55Z,01-15T14:50Z",
        ),
        (
            "2019-01-15,HNL,GUM,1400,1400,1800,1805,5",
            "01-16T00:00Z,01-16T00:00Z,01-16T08:00Z,01-16T08:05Z",
        ),
        (
            "2019-01-15,GUM,HNL,0630,0630,1745,1740,0",
            "01-14T20:30Z,01-14T20:30Z,01-15T03:45Z,01-15T03:40Z",
        ),
        // The clocks change while it is in the air.
        (
            "2019-03-09,SEA,BOS,2200,2200,0720,0715,0",
            "03-10T06:00Z,03-10T06:00Z,03-10T11:20Z,03-10T11:15Z",
        ),
        (
            "2019-11-02,SEA,BOS,2200,2200,0520,0515,0",
            "11-03T05:00Z,11-03T05:00Z,11-03T10:20Z,11-03T10:15Z",
        ),
    ] {
        assert_eq!(times(header, row), format!("{want},flown"), "{row}");
    }
}

#[test]
fn the_scheduled_block_settles_the_repeated_hour() {
    let header = "FL_DATE,ORIGIN,DEST,CRS_DEP_TIME,CRS_ARR_TIME,CRS_ELAPSED_TIME";
    for (row, want) in [
        ("2019-11-02,MIA,BOS,2230,0130,180", "11-03T02:30Z,,11-03T05:30Z"),
        ("2019-11-02,MIA,BOS,2230,0130,240", "11-03T02:30Z,,11-03T06:30Z"),
        ("2019-11-03,MIA,BOS,0130,0330,180", "11-03T05:30Z,,11-03T08:30Z"),
        ("2019-11-03,MIA,BOS,0130,0430,180", "11-03T06:30Z,,11-03T09:30Z"),
    ] {
        assert_eq!(times(header, row), format!("{want},,scheduled"), "{row}");
    }
}

#[test]
fn without_flags_the_gaps_tell_the_status() {
    let header = "year,month,day,origin,dest,sched_dep_time,dep_delay,sched_arr_time,arr_delay";
    let row = |delays: &str| times(header, &format!("2013,6,1,JFK,BOS,900,{delays}"));
    assert_eq!(row("NA,1000,NA"), "06-01T13:00Z,,06-01T14:00Z,,cancelled");
    assert_eq!(row("5,1000,NA"), "06-01T13:00Z,06-01T13:05Z,06-01T14:00Z,,diverted");
    let ours =
        times("origin,dest,scheduled_departure,actual_departure", "JFK,BOS,2013-06-01T13:00Z,");
    assert_eq!(ours, "06-01T13:00Z,,,,scheduled");
}

#[test]
fn bad_values_are_left_out_and_counted() {
    let more = "2019-07-22,DL,N1ZZ,7,ATL,MIA,0905,0910,#VALUE!,1105,,-500,0,0,120\n\
        2019-07-32,DL,N1ZZ,8,ATL,MIA,0905,,,1105,,,1,0,120\n2019-07-23,DL,N1ZZ,9,ATL,MIA,09";
    for line_end in ["\n", "\r\n", "\r"] {
        let run = ingest("--flights", format!("{BTS}{more}").replace('\n', line_end));
        let kept = "DL,7,N1ZZ,ATL,MIA,2019-07-22T13:05Z,2019-07-22T13:10Z,2019-07-22T15:05Z,,flown";
        assert_eq!(run.rows()[3..], [kept]);
        run.says(&["4 flights from 6 rows", "line 5, DEP_DELAY is `#VALUE!`", "do not line up"]);
        run.says(&["skipped 1 row: a date or time", "line 6, FL_DATE is `2019-07-32`", "line 7: "]);
    }
}

#[test]
fn a_table_that_cannot_be_read_says_what_it_needs() {
    let refused = |table: &str, words| ingest("--flights", table).is_refused(words);
    refused(BTS.split_once('\n').unwrap().1, &["input", "no header"]);
    refused(BTS.lines().next().unwrap(), &["input", "no usable row"]);
    refused("", &["empty"]);
    refused(&BTS.replace(",DEST,", ",X,"), &["`dest`", "missing", "[data.flights.columns]"]);
    refused(&BTS.replace("FL_DATE", "X"), &["need a date", "FL_DATE"]);
    refused(&BTS.replace("ATL", "10397").replace("LAX", "12892"), &["2 of 3", "10397", "aliases"]);
    refused(&BTS.replace("N1ZZ", "\"N1ZZ"), &["line 2", "quote is not closed"]);
    refused(&format!("{BTS}{}", BTS.replace("ORIGIN,DEST", "DEST,ORIGIN")), &["second header"]);
}

#[test]
fn times_without_an_offset_need_a_zone() {
    let table = "origin,dest,scheduled_departure\nOSL,LHR,2024-07-01 10:00\n";
    ingest("--flights", table).is_refused(&["--flight-zone", "line 2"]);
    ingest("--flight-zone Mars --flights", table).is_refused(&["`Mars` is not a time zone"]);
    for (zone, hour) in
        [("local", 8), ("standard", 9), ("utc", 10), ("Asia/Shanghai", 2), ("+03:00", 7)]
    {
        let run = ingest(&format!("--flight-zone {zone} --flights"), table);
        assert_eq!(run.rows(), [format!(",,,OSL,LHR,2024-07-01T{hour:02}:00Z,,,,scheduled")]);
    }
}

#[test]
fn a_recipe_maps_columns_and_adds_airports() {
    let recipe = r#"
        rounds = 3
        [data.flights]
        zone = "local"
        time_format = "%y%m%d/%H%M"
        columns = { flight = "Flug", origin = "Von", dest = "Nach", scheduled_departure = "Plan", departure_delay = "Verspätung" }
        units = { departure_delay = "seconds" }
        [data.airports]
        QQ1 = { zone = "Asia/Kathmandu", aliases = ["field-7"] }
    "#;
    let table = "Flug;Von;Nach;Plan;Verspätung\nLH 12;Field-7;EDDF;240102/1000;600\n";
    let want = "LH,12,,QQ1,FRA,2024-01-02T04:15Z,2024-01-02T04:25Z,,,flown";
    assert_eq!(with_recipe(recipe, "--flights", table).rows(), [want]);
    for (right, wrong, word) in [
        ("\"Plan\"", "\"Soll\"", "`Soll`"),
        ("flight =", "flihgt =", "`flihgt`"),
        ("seconds", "knots", "cannot be in"),
        ("Kathmandu", "Nowhere", "not a time zone"),
        ("time_format", "format", "unknown field"),
    ] {
        with_recipe(&recipe.replace(right, wrong), "--flights", table).is_refused(&[word]);
    }
}

#[test]
fn no_cell_can_become_a_formula() {
    let table = "carrier,flight,tail,origin,dest,scheduled_departure\n\
        =1,@SUM(A1),-2+cmd|x,JFK,BOS,2013-06-01T13:00Z\n";
    assert_eq!(
        ingest("--flights", table).rows(),
        [",,2CMDX,JFK,BOS,2013-06-01T13:00Z,,,,scheduled"]
    );
}
