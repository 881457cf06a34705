//! A model that is given data or a lead time outside its training.

use crate::slices::slice_sample;
use crate::{Office, table};
use offblock::iso::Iso;
use offblock::records::History;
use offblock_airport::Period;
use offblock_tests::samples::code;

fn slice_three_days() -> History {
    slice_sample("2013-11-04T05:00Z", "2013-11-07T05:00Z")
}

/// 100 days of JFK's totals in the column `name`: 70 to 89, times `scale`.
fn make_series(name: &str, scale: f32) -> String {
    let rows = (16_000..16_100).map(|day| {
        let total = (70 + day % 20) as f32 * scale;
        format!("{},JFK,{total}\n", Iso::new(Period::Day.start(day)).date())
    });
    format!("date,airport,{name}\n{}", String::from_iter(rows))
}

#[test]
fn another_airports_records_are_refused_by_every_command() {
    let office = Office::new();
    let mut history = slice_three_days();
    for (index, flight) in history.flights.iter_mut().enumerate() {
        // An airport's own records include a few arrivals from the model's airports.
        let end = if index % 50 == 0 { &mut flight.id.dest } else { &mut flight.id.origin };
        *end = code("PDX");
    }
    office.write_flights("flights.csv", &history);
    for command in [
        "predict models/gate.obm",
        "predict models/ga-bp.obm",
        "predict models/dcnn.obm",
        "predict models/st-lightgbm.obm",
        "predict models/magc-gru.obm",
        "validate models/gate.obm",
        "report models/gate.obm --out report.html",
        "board models/gate.obm --airport JFK --port 0",
    ] {
        office.refuses(&format!("{command} --flights flights.csv"), "does not know (PDX)");
    }
}

#[test]
fn a_network_of_mostly_unknown_airports_is_refused() {
    let office = Office::new();
    let mut history = slice_three_days();
    let origins = ["JFK", "PDX", "BOI", "GEG", "EUG"].map(code);
    for (flight, &origin) in history.flights.iter_mut().zip(origins.iter().cycle()) {
        flight.id.origin = origin;
    }
    office.write_flights("flights.csv", &history);
    office.refuses("predict models/gate.obm --flights flights.csv", "trained for EWR, JFK, LGA");
}

#[test]
fn a_few_flights_from_unknown_airports_are_left_out_and_counted() {
    let office = Office::new();
    let mut history = slice_three_days();
    history.flights[100..107].iter_mut().for_each(|flight| flight.id.origin = code("PDX"));
    office.write_flights("flights.csv", &history);
    let output = office.command("predict models/gate.obm --flights flights.csv").output().unwrap();
    let rows = table(str::from_utf8(&output.stdout).unwrap());
    assert_eq!(rows.len(), history.flights.len() - 7);
    assert!(rows.iter().all(|row| row["origin"] != "PDX"));
    let expected = format!("7 of {} flights are not forecast", history.flights.len());
    assert!(String::from_utf8_lossy(&output.stderr).contains(&expected));
}

#[test]
fn a_lead_outside_the_trained_range_is_refused() {
    let office = Office::new();
    office.write_flights("flights.csv", &slice_sample("2013-11-04T05:00Z", "2013-11-04T12:00Z"));
    let make_command =
        |kind, lead: i32| format!("predict models/{kind}.obm --flights flights.csv --lead {lead}");
    for (kind, min_lead, max_lead) in [("gate", -300, 180), ("dcnn", 0, 60)] {
        for lead in [min_lead - 1, max_lead + 1] {
            office
                .refuses(&make_command(kind, lead), &format!("range of {min_lead} to {max_lead}"));
        }
        assert!(table(&office.run(&make_command(kind, max_lead))).len() > 50);
    }
}

#[test]
fn a_series_in_another_unit_or_period_is_refused() {
    let office = Office::new();
    let predict = "predict models/magc-gru.obm --series series.csv";
    for name in ["on_time_rate", "punctuality"] {
        office.write("series.csv", make_series(name, 1.0));
        assert!(table(&office.run(predict)).len() > 100);
    }
    for (name, scale, cause) in [
        ("delay_minutes", 40.0, "above 100"),
        ("on_time_rate", 0.01, "another unit"),
        ("late_rate", 0.25, "trained on `on_time_rate`"),
    ] {
        office.write("series.csv", make_series(name, scale));
        for command in [
            predict,
            "validate models/magc-gru.obm --series series.csv",
            "report models/magc-gru.obm --series series.csv --out report.html",
            "board models/magc-gru.obm --series series.csv --airport JFK --port 0",
        ] {
            office.refuses(command, cause);
        }
    }
    office.write("series.csv", crate::totals::series(Period::Hour, 50));
    office.refuses(predict, "step of 60 minutes");
    office.write("series.csv", make_series("on_time_rate", 1.0).replace("JFK", "PDX"));
    office.refuses(predict, "does not know the series' airports (PDX)");
}

#[test]
fn a_model_trained_on_all_its_data_is_reported_from_the_next_day() {
    let office = Office::new();
    office.write_flights("old.csv", &slice_three_days());
    office.write_flights("new.csv", &slice_sample("2013-11-04T05:00Z", "2013-11-09T05:00Z"));
    office.write(
        "quick.toml",
        "[gate]\ntrees = [5, 5, 5, 5, 5]\n[st-lightgbm]\nepochs = 1\ntrees = 20\n",
    );
    for kind in ["gate", "st-lightgbm"] {
        office.run(&format!(
            "train {kind} --flights old.csv --recipe quick.toml --test-from 2099-01-01 --out m.obm"
        ));
        office.run("report m.obm --flights new.csv --out report.html");
        let page = office.text("report.html");
        assert!(page.contains("Scored from 2013-11-07 to 2013-11-08") && !page.contains("flatter"));
        office
            .refuses("report m.obm --flights old.csv --out report.html", "days before 2013-11-07");
    }
}
