//! What each publisher calls the columns of a weather table, and the units it uses.

use crate::read::Unit::{self, *};
use crate::read::layout::{Kind, Layout, fields};
use WeatherField::*;

fields!(WeatherField {
    Temperature "temperature_c" in Celsius,
    DewPoint "dew_point_c" in Celsius,
    Humidity "humidity_pct",
    WindFrom "wind_from_deg",
    Wind "wind_kt" in Knots,
    Gust "gust_kt" in Knots,
    Visibility "visibility_m" in Metres,
    Pressure "pressure_hpa" in Hpa,
    Precipitation "precipitation_mm" in Mm,
    Ceiling "ceiling_ft" in Feet,
    Altimeter "altimeter_hpa" in Hpa,
    Airport "airport",
    ObservedAt "observed_at",
    Date "local_date",
    Year "local_year",
    Month "local_month",
    Day "local_day",
    Hour "local_hour",
    Minute "local_minute",
    CallSign "call_sign",
    Signature "layout_signature",
    Present "phenomena",
    Metar "metar",
    ReportType "report_type",
    Sky "sky",
    Cover1 "cover_1",
    Cover2 "cover_2",
    Cover3 "cover_3",
    Cover4 "cover_4",
    Base1 "base_1" in Feet,
    Base2 "base_2" in Feet,
    Base3 "base_3" in Feet,
    Base4 "base_4" in Feet,
    Precipitation2 "precipitation_2",
    Precipitation3 "precipitation_3",
    ManualCode1 "manual_code_1",
    ManualCode2 "manual_code_2",
    ManualCode3 "manual_code_3",
    AutomatedCode1 "automated_code_1",
    AutomatedCode2 "automated_code_2",
    AutomatedCode3 "automated_code_3",
    SensorCode1 "sensor_code_1",
    SensorCode2 "sensor_code_2",
    SensorCode3 "sensor_code_3",
    TemperatureQuality "temperature_quality",
    DewPointQuality "dew_point_quality",
    HumidityQuality "humidity_quality",
    WindFromQuality "wind_from_quality",
    WindQuality "wind_quality",
    GustQuality "gust_quality",
    VisibilityQuality "visibility_quality",
    PressureQuality "pressure_quality",
    PrecipitationQuality "precipitation_quality",
    CeilingQuality "ceiling_quality",
    AltimeterQuality "altimeter_quality",
});

pub const WEATHER: Kind<WeatherField> = Kind {
    name: "weather",
    layouts: &[&OURS, &MESONET, &MESONET_METRIC, &NYCFLIGHTS, &LCD, &ISD, &GHCNH],
    // Each layout lists it last, because its column is usually bound to another field too.
    signature: Some(Signature),
};

/// For a table of the nycflights13 family without `time_hour`, which is that layout's signature.
pub const NYCFLIGHTS_DATE_PARTS: Kind<WeatherField> =
    Kind { layouts: &[&NYCFLIGHTS], signature: None, ..WEATHER };

/// Our own, and any table with a column of raw reports.
pub const OURS: Layout<WeatherField> = Layout {
    name: "offblock",
    columns: &[
        (Airport, "station station_id icao"),
        (ObservedAt, "time observation_time timestamp datetime date"),
        (Date, "date"),
        (Metar, "raw_text raw rawOb report"),
    ],
    ..Layout::PLAIN
};

pub const MESONET: Layout<WeatherField> = Layout {
    name: "Iowa Mesonet",
    columns: &[
        (Airport, "station"),
        (ObservedAt, "valid valid(UTC)"),
        (Temperature, "tmpf"),
        (DewPoint, "dwpf"),
        (Humidity, "relh"),
        (WindFrom, "drct"),
        (Wind, "sknt"),
        (Gust, "gust"),
        (Visibility, "vsby"),
        (Pressure, "mslp"),
        (Altimeter, "alti"),
        (Precipitation, "p01i"),
        (Present, "wxcodes presentwx"),
        (Metar, "metar"),
        (Cover1, "skyc1"),
        (Cover2, "skyc2"),
        (Cover3, "skyc3"),
        (Cover4, "skyc4"),
        (Base1, "skyl1"),
        (Base2, "skyl2"),
        (Base3, "skyl3"),
        (Base4, "skyl4"),
        (Signature, "valid valid(UTC)"),
    ],
    units: &[
        (Temperature, Fahrenheit),
        (DewPoint, Fahrenheit),
        (Visibility, Miles),
        (Altimeter, InHg),
        (Precipitation, Inches),
    ],
    zone: Some("UTC"),
    is_american: false,
};

/// The other units that the Mesonet's download form offers.
const MESONET_METRIC: Layout<WeatherField> = Layout {
    columns: &[
        (Airport, "station"),
        (ObservedAt, "valid valid(UTC)"),
        (Temperature, "tmpc"),
        (DewPoint, "dwpc"),
        (Wind, "sped"),
        (Gust, "gust_mph"),
        (Precipitation, "p01m"),
        (Signature, "valid valid(UTC)"),
    ],
    units: &[(Wind, Mph), (Gust, Mph)],
    ..MESONET
};

pub const NYCFLIGHTS: Layout<WeatherField> = Layout {
    name: "nycflights13",
    columns: &[
        (Airport, "origin"),
        (ObservedAt, "time_hour"),
        (Year, "year"),
        (Month, "month"),
        (Day, "day"),
        (Hour, "hour"),
        (Temperature, "temp"),
        (DewPoint, "dewp"),
        (Humidity, "humid"),
        (WindFrom, "wind_dir"),
        (Wind, "wind_speed"),
        (Gust, "wind_gust"),
        (Visibility, "visib"),
        (Pressure, "pressure"),
        (Precipitation, "precip"),
        (Signature, "time_hour"),
    ],
    units: &[
        (Temperature, Fahrenheit),
        (DewPoint, Fahrenheit),
        (Wind, Mph),
        (Gust, Mph),
        (Visibility, Miles),
        (Precipitation, Inches),
    ],
    ..Layout::PLAIN
};

/// NOAA's Local Climatological Data has the same names in both systems of units, so each row's
/// pressure decides between [`LCD_IMPERIAL`] and [`LCD_METRIC`].
pub const LCD: Layout<WeatherField> = Layout {
    name: "NOAA LCD",
    columns: &[
        (Airport, "STATION"),
        (ObservedAt, "DATE"),
        (ReportType, "REPORT_TYPE"),
        (Temperature, "HourlyDryBulbTemperature"),
        (DewPoint, "HourlyDewPointTemperature"),
        (Humidity, "HourlyRelativeHumidity"),
        (WindFrom, "HourlyWindDirection"),
        (Wind, "HourlyWindSpeed"),
        (Gust, "HourlyWindGustSpeed"),
        (Visibility, "HourlyVisibility"),
        (Pressure, "HourlySeaLevelPressure"),
        (Altimeter, "HourlyAltimeterSetting"),
        (Precipitation, "HourlyPrecipitation"),
        (Present, "HourlyPresentWeatherType"),
        (Sky, "HourlySkyConditions"),
        (Metar, "REM"),
        (
            Signature,
            "HourlyDryBulbTemperature HourlyDewPointTemperature HourlyRelativeHumidity \
             HourlyWindDirection HourlyWindSpeed HourlyWindGustSpeed HourlyVisibility \
             HourlySeaLevelPressure HourlyAltimeterSetting HourlyPrecipitation \
             HourlyPresentWeatherType HourlySkyConditions REM",
        ),
    ],
    zone: Some("standard"),
    ..Layout::PLAIN
};

pub const LCD_IMPERIAL: &[(WeatherField, Unit)] = &[
    (Temperature, Fahrenheit),
    (DewPoint, Fahrenheit),
    (Wind, Mph),
    (Gust, Mph),
    (Visibility, Miles),
    (Pressure, InHg),
    (Altimeter, InHg),
    (Precipitation, Inches),
];

pub const LCD_METRIC: &[(WeatherField, Unit)] =
    &[(Wind, MetresASecond), (Gust, MetresASecond), (Visibility, Km)];

/// NOAA's Integrated Surface Database ("global hourly"). A cell holds several scaled integers and
/// their quality codes.
pub const ISD: Layout<WeatherField> = Layout {
    name: "NOAA ISD",
    columns: &[
        (Airport, "STATION"),
        (CallSign, "CALL_SIGN"),
        (ObservedAt, "DATE"),
        (ReportType, "REPORT_TYPE"),
        (Wind, "WND"),
        (Ceiling, "CIG"),
        (Visibility, "VIS"),
        (Temperature, "TMP"),
        (DewPoint, "DEW"),
        (Pressure, "SLP"),
        (Gust, "OC1"),
        (Altimeter, "MA1"),
        (Precipitation, "AA1"),
        (Precipitation2, "AA2"),
        (Precipitation3, "AA3"),
        (ManualCode1, "MW1"),
        (ManualCode2, "MW2"),
        (ManualCode3, "MW3"),
        (AutomatedCode1, "AW1"),
        (AutomatedCode2, "AW2"),
        (AutomatedCode3, "AW3"),
        (SensorCode1, "AU1"),
        (SensorCode2, "AU2"),
        (SensorCode3, "AU3"),
        (Metar, "REM"),
        (Signature, "QUALITY_CONTROL CALL_SIGN WND CIG"),
    ],
    zone: Some("UTC"),
    ..Layout::PLAIN
};

/// NOAA's Global Historical Climatology Network hourly, which succeeds [`ISD`].
pub const GHCNH: Layout<WeatherField> = Layout {
    name: "NOAA GHCNh",
    columns: &[
        (Airport, "STATION Station_ID"),
        (CallSign, "temperature_Source_Station_ID wind_speed_Source_Station_ID"),
        (ObservedAt, "DATE"),
        (Year, "Year"),
        (Month, "Month"),
        (Day, "Day"),
        (Hour, "Hour"),
        (Minute, "Minute"),
        (ReportType, "temperature_Report_Type wind_speed_Report_Type"),
        (Temperature, "temperature"),
        (DewPoint, "dew_point_temperature"),
        (Humidity, "relative_humidity"),
        (WindFrom, "wind_direction"),
        (Wind, "wind_speed"),
        (Gust, "wind_gust"),
        (Visibility, "visibility"),
        (Pressure, "sea_level_pressure"),
        (Precipitation, "precipitation"),
        (Ceiling, "ceiling_height"),
        (Altimeter, "altimeter"),
        (TemperatureQuality, "temperature_Quality_Code"),
        (DewPointQuality, "dew_point_temperature_Quality_Code"),
        (HumidityQuality, "relative_humidity_Quality_Code"),
        (WindFromQuality, "wind_direction_Quality_Code"),
        (WindQuality, "wind_speed_Quality_Code"),
        (GustQuality, "wind_gust_Quality_Code"),
        (VisibilityQuality, "visibility_Quality_Code"),
        (PressureQuality, "sea_level_pressure_Quality_Code"),
        (PrecipitationQuality, "precipitation_Quality_Code"),
        (CeilingQuality, "ceiling_height_Quality_Code"),
        (AltimeterQuality, "altimeter_Quality_Code"),
        (Cover1, "sky_cover_summation_1 sky_cover_layer_1 sky_cover_1"),
        (Base1, "sky_cover_summation_baseht_1 sky_cover_layer_baseht_1 sky_cover_baseht_1"),
        (Cover2, "sky_cover_summation_2 sky_cover_layer_2 sky_cover_2"),
        (Base2, "sky_cover_summation_baseht_2 sky_cover_layer_baseht_2 sky_cover_baseht_2"),
        (Cover3, "sky_cover_summation_3 sky_cover_layer_3 sky_cover_3"),
        (Base3, "sky_cover_summation_baseht_3 sky_cover_layer_baseht_3 sky_cover_baseht_3"),
        (Cover4, "sky_cover_summation_4 sky_cover_layer_4 sky_cover_4"),
        (Base4, "sky_cover_summation_baseht_4 sky_cover_layer_baseht_4 sky_cover_baseht_4"),
        (ManualCode1, "pres_wx_MW1"),
        (ManualCode2, "pres_wx_MW2"),
        (ManualCode3, "pres_wx_MW3"),
        (AutomatedCode1, "pres_wx_AW1"),
        (AutomatedCode2, "pres_wx_AW2"),
        (AutomatedCode3, "pres_wx_AW3"),
        (SensorCode1, "pres_wx_AU1"),
        (SensorCode2, "pres_wx_AU2"),
        (SensorCode3, "pres_wx_AU3"),
        (Metar, "REM remarks"),
        (
            Signature,
            "temperature_Quality_Code temperature_Report_Type temperature_Source_Code \
             wind_speed_Quality_Code station_level_pressure pres_wx_MW1 pres_wx_AU1 pres_wx_AW1",
        ),
    ],
    units: &[
        (Wind, MetresASecond),
        (Gust, MetresASecond),
        (Visibility, Km),
        (Ceiling, Metres),
        (Base1, Metres),
        (Base2, Metres),
        (Base3, Metres),
        (Base4, Metres),
    ],
    zone: Some("UTC"),
    is_american: false,
};
