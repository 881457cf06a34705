//! What each publisher calls the columns of a flight table.

use crate::read::layout::{Kind, Layout, fields};
use FlightField::*;

fields!(FlightField {
    Carrier "carrier",
    Number "flight",
    Registration "tail",
    Origin "origin",
    Dest "dest",
    Date "date",
    Year "year",
    Month "month",
    Day "day",
    ScheduledDeparture "scheduled_departure",
    ActualDeparture "actual_departure",
    ScheduledArrival "scheduled_arrival",
    ActualArrival "actual_arrival",
    DepartureDelay "departure_delay" in Minutes,
    ArrivalDelay "arrival_delay" in Minutes,
    FlooredDepartureDelay "floored_departure_delay" in Minutes,
    FlooredArrivalDelay "floored_arrival_delay" in Minutes,
    ScheduledBlock "scheduled_block" in Minutes,
    State "status",
    Cancelled "cancelled",
    Diverted "diverted",
    EstimatedDeparture "estimated_departure",
    EstimatedAt "estimated_at",
    ActualBlock "actual_block" in Minutes,
    OperatingCarrier "operating_carrier",
    OperatingNumber "operating_flight",
});

pub const FLIGHTS: Kind<FlightField> = Kind {
    name: "flights",
    layouts: &[&OURS, &NYCFLIGHTS, &BTS, &KAGGLE, &CHINESE, &BTS_DETAILED, &BOARD],
    signature: None,
};

/// The layouts that record only flights whose outcome is known.
pub const HISTORICAL: [&Layout<FlightField>; 4] = [&NYCFLIGHTS, &BTS, &KAGGLE, &BTS_DETAILED];

const OURS: Layout<FlightField> = Layout {
    name: "offblock",
    columns: &[(Dest, "destination"), (Registration, "registration"), (Cancelled, "canceled")],
    ..Layout::PLAIN
};

const NYCFLIGHTS: Layout<FlightField> = Layout {
    name: "nycflights13",
    columns: &[
        (Carrier, "carrier"),
        (Number, "flight"),
        (Registration, "tailnum"),
        (Origin, "origin"),
        (Dest, "dest"),
        (Year, "year"),
        (Month, "month"),
        (Day, "day"),
        (ScheduledDeparture, "sched_dep_time"),
        (ActualDeparture, "dep_time"),
        (ScheduledArrival, "sched_arr_time"),
        (ActualArrival, "arr_time"),
        (DepartureDelay, "dep_delay"),
        (ArrivalDelay, "arr_delay"),
    ],
    zone: Some("local"),
    ..Layout::PLAIN
};

/// The prezipped monthly files, the downloads of selected columns, and the ASA Data Expo.
const BTS: Layout<FlightField> = Layout {
    name: "BTS",
    columns: &[
        (
            Carrier,
            "IATA_CODE_Reporting_Airline Reporting_Airline OP_CARRIER OP_UNIQUE_CARRIER \
             IATA_Code_Operating_Airline Operating_Airline CARRIER UNIQUE_CARRIER AIRLINE_CODE \
             MKT_CARRIER MKT_UNIQUE_CARRIER",
        ),
        (
            Number,
            "Flight_Number_Reporting_Airline OP_CARRIER_FL_NUM Flight_Number_Operating_Airline \
             FL_NUM FL_NUMBER FlightNum MKT_CARRIER_FL_NUM",
        ),
        (Registration, "Tail_Number TAIL_NUM"),
        (Origin, "ORIGIN ORIGIN_AIRPORT_ID"),
        (Dest, "DEST DEST_AIRPORT_ID"),
        (Date, "FlightDate FL_DATE"),
        (Year, "YEAR"),
        (Month, "MONTH"),
        (Day, "DAY_OF_MONTH"),
        (ScheduledDeparture, "CRS_DEP_TIME"),
        (ActualDeparture, "DEP_TIME"),
        (ScheduledArrival, "CRS_ARR_TIME"),
        (ActualArrival, "ARR_TIME"),
        (DepartureDelay, "DEP_DELAY"),
        (ArrivalDelay, "ARR_DELAY"),
        (FlooredDepartureDelay, "DepDelayMinutes DEP_DELAY_NEW"),
        (FlooredArrivalDelay, "ArrDelayMinutes ARR_DELAY_NEW"),
        (ScheduledBlock, "CRS_ELAPSED_TIME"),
        (Cancelled, "CANCELLED"),
        (Diverted, "DIVERTED"),
    ],
    zone: Some("local"),
    is_american: true,
    ..Layout::PLAIN
};

const KAGGLE: Layout<FlightField> = Layout {
    name: "Kaggle 2015",
    columns: &[
        (Carrier, "AIRLINE"),
        (Number, "FLIGHT_NUMBER"),
        (Registration, "TAIL_NUMBER"),
        (Origin, "ORIGIN_AIRPORT"),
        (Dest, "DESTINATION_AIRPORT"),
        (Year, "YEAR"),
        (Month, "MONTH"),
        (Day, "DAY"),
        (ScheduledDeparture, "SCHEDULED_DEPARTURE"),
        (ActualDeparture, "DEPARTURE_TIME"),
        (ScheduledArrival, "SCHEDULED_ARRIVAL"),
        (ActualArrival, "ARRIVAL_TIME"),
        (DepartureDelay, "DEPARTURE_DELAY"),
        (ArrivalDelay, "ARRIVAL_DELAY"),
        (ScheduledBlock, "SCHEDULED_TIME"),
        (Cancelled, "CANCELLED"),
        (Diverted, "DIVERTED"),
    ],
    zone: Some("local"),
    ..Layout::PLAIN
};

/// The "Detailed Statistics" of one airport, which a title names.
pub const BTS_DETAILED: Layout<FlightField> = Layout {
    name: "BTS detailed statistics",
    columns: &[
        (Carrier, "Carrier_Code"),
        (Number, "Flight_Number"),
        (Registration, "Tail_Number"),
        (Dest, "Destination_Airport"),
        (Date, "Date_MM/DD/YYYY"),
        (ScheduledDeparture, "Scheduled_departure_time"),
        (ActualDeparture, "Actual_departure_time"),
        (ScheduledArrival, "Scheduled_arrival_time"),
        (ActualArrival, "Actual_arrival_time"),
        (DepartureDelay, "Departure_delay_Minutes"),
        (ArrivalDelay, "Arrival_delay_Minutes"),
        (ScheduledBlock, "Scheduled_elapsed_time_Minutes"),
        (ActualBlock, "Actual_elapsed_time_Minutes"),
    ],
    zone: Some("local"),
    ..Layout::PLAIN
};

/// Names that airport boards and flight-status services use beside those of other layouts.
const BOARD: Layout<FlightField> = Layout {
    name: "flight board",
    columns: &[
        (Number, "flight_no"),
        (Date, "Date_DD/MM/YYYY"),
        (State, "flight_status flight_state departure_status status_text"),
        (OperatingCarrier, "operating_airline operated_by"),
        (
            OperatingNumber,
            "operating_flight_no operating_flight_number operated_as master_flight main_flight \
             codeshare_of",
        ),
    ],
    ..Layout::PLAIN
};

const CHINESE: Layout<FlightField> = Layout {
    name: "Chinese",
    columns: &[
        (Carrier, "航司代码 航空公司代码"),
        (Number, "航班号 航班编号"),
        (Registration, "飞机编号 飞机号 机号 机尾号 注册号"),
        (Origin, "出发机场 起飞机场 始发机场"),
        (Dest, "到达机场 降落机场 目的机场 落地机场"),
        (Date, "航班日期 日期 计划出发日期"),
        (ScheduledDeparture, "计划起飞时间 计划出发时间 计划离港时间 计划起飞 计划出发"),
        (ActualDeparture, "实际起飞时间 实际出发时间 实际离港时间 实际起飞 实际出发"),
        (ScheduledArrival, "计划到达时间 计划降落时间 计划到港时间 计划到达 计划降落"),
        (ActualArrival, "实际到达时间 实际降落时间 实际到港时间 实际到达 实际降落"),
        (State, "航班状态 状态"),
        (Cancelled, "航班是否取消 是否取消"),
    ],
    zone: Some("local"),
    ..Layout::PLAIN
};
